"""Lists PySpark's functions that the engine lacks. Importing one is harmless, and calling it fails."""

from collections.abc import Callable
from typing import Any, NoReturn

from ..errors import refuse

_NAMES = """aes_decrypt aes_encrypt arrow_udf arrow_udtf bitmap_and_agg bitmap_bit_position
    bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg bucket call_udf collate
    collation count_min_sketch current_time days histogram_numeric hll_sketch_agg
    hll_sketch_estimate hll_union hll_union_agg hours input_file_block_length input_file_block_start
    is_valid_utf8 java_method make_interval make_time make_valid_utf8 months randstr reflect
    schema_of_csv schema_of_xml sentences session_window
    st_asbinary st_geogfromwkb st_geomfromwkb st_setsrid st_srid theta_difference theta_intersection
    theta_intersection_agg theta_sketch_agg theta_sketch_estimate theta_union theta_union_agg time_diff
    time_trunc to_time to_variant_object to_xml try_aes_decrypt try_make_interval try_reflect
    try_to_time try_validate_utf8 udtf uniform unwrap_udt validate_utf8 version xpath xpath_boolean
    xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string years"""


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refused(*arguments: Any, **keywords: Any) -> NoReturn:
        refuse(f"pyspark.sql.functions.{name}")

    return refused


FUNCTIONS = {name: _refusal(name) for name in _NAMES.split()}
