import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.FilterHolder;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Serves Iceberg's REST catalog on the loopback address. The arguments are a port and a bearer token. */
public class Launcher {
  public static void main(String[] args) throws Exception {
    var hadoop = new Configuration();
    // The default file system would leave checksum files beside the tables' files.
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    var catalog = new JdbcCatalog();
    catalog.setConf(hadoop);
    catalog.initialize("test", Map.of(
        "uri", "jdbc:sqlite:catalog.db",
        "clients", "1",
        "jdbc.schema-version", "V1",
        "jdbc.strict-mode", "true",
        "warehouse", Path.of("warehouse").toUri().toString()));

    var context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    context.addFilter(new FilterHolder(demanding(args[1])), "/*", EnumSet.of(DispatcherType.REQUEST));
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    server.setHandler(context);
    server.start();
    server.join();
  }

  static Filter demanding(String token) {
    return (request, response, chain) -> {
      if (("Bearer " + token).equals(((HttpServletRequest) request).getHeader("Authorization"))) {
        chain.doFilter(request, response);
        return;
      }
      ((HttpServletResponse) response).setStatus(401);
      response.setContentType("application/json");
      response.getWriter().print("""
          {"error":{"message":"Not authorized","type":"NotAuthorizedException","code":401}}""");
    };
  }
}
