"""`lakefold run --spark-master` starts this file as a script, with a socket as descriptor 3."""

import os
import runpy

if __name__ == "__main__":
    package = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    runpy.run_path(os.path.join(package, "guest", "__main__.py"))["bootstrap"]()
    from lakefold.cluster.application import serve

    serve(descriptor=3)
