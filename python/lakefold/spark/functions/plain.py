"""Makes the functions that are one call in SQL, from a table of PySpark's signatures.

A string given for a parameter names a column, unless the parameter starts with `'`: then it is a constant.
`?` marks a parameter that is left out of the SQL if it is None, and `*` one that takes the rest. A function
that has another name in SQL is written `python:sql`.
"""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from ..column import Column, expression_of, unpacked, value_of
from ..expression import Expression, call

_SIGNATURES = {
    "": """cume_dist curdate:current_date current_catalog current_database current_date current_schema
        current_timestamp current_timezone current_user dense_rank e input_file_name localtimestamp
        monotonically_increasing_id now percent_rank pi rank row_number session_user spark_partition_id
        user""",
    "col": """abs acos acosh array_agg array_compact array_distinct array_max array_min array_size ascii
        asin asinh atan atanh avg base64 bin bit_and bit_count bit_length bit_or bit_xor bool_and
        bool_or cardinality cbrt char collect_list collect_set cos cosh cot count count_if crc32 csc day
        dayname dayofmonth dayofweek dayofyear degrees every exp explode explode_outer expm1 factorial
        flatten grouping hex hour initcap inline inline_outer isnan isnotnull isnull json_array_length
        json_object_keys kurtosis length ln log10 log1p log2 lower map_entries map_from_entries map_keys
        map_values max md5 mean:avg median min minute month monthname negate:negative negative
        nullifzero octet_length parse_json posexplode posexplode_outer positive product quarter quote
        radians reverse rint sec second sha sha1 shuffle sign signum sin sinh size skewness some soundex
        sqrt std stddev stddev_pop stddev_samp sum tan tanh timestamp_micros timestamp_millis
        timestamp_seconds toDegrees:degrees toRadians:radians try_avg try_parse_json try_sum typeof
        unbase64 unhex unix_date unix_micros unix_millis unix_seconds upper var_pop var_samp variance
        weekday weekofyear year zeroifnull""",
    "*cols": """array coalesce concat create_map:map greatest grouping_id hash least map_concat
        named_struct stack xxhash64""",
    "*inputs": "elt",
    "left right": "contains try_add try_divide try_mod try_multiply try_subtract",
    "col1 col2": """array_except array_intersect array_union atan2 corr covar_pop covar_samp equal_null
        hypot ifnull map_from_arrays nanvl nullif nvl pow:power power""",
    "col1 col2 col3": "nvl2",
    "col 'errMsg?": "assert_true",
    "'errMsg": "raise_error",
    "'seed?": "rand randn uuid",
    # These are aggregates and window functions.
    "col ord": "max_by min_by",
    "col 'rsd?": "approx_count_distinct approxCountDistinct:approx_count_distinct",
    "col 'delimiter?": "listagg string_agg",
    "col 'ignorenulls?": "first last",
    "col 'ignoreNulls?": "any_value first_value last_value",
    "col 'deterministic?": "mode",
    "col 'percentage 'frequency=1": "percentile",
    "col 'percentage 'accuracy=10000": "approx_percentile percentile_approx",
    "y x": "regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy",
    "col 'offset=1 'default?": "lag lead",
    "n": "chr ntile",
    # These functions work on numbers.
    "col 'scale?": "bround ceil ceiling floor round",
    "dividend divisor": "pmod",
    "col pos": "bit_get getbit",
    "col 'numBits": """sha2 shiftLeft:shiftleft shiftRight:shiftright
        shiftRightUnsigned:shiftrightunsigned shiftleft shiftright shiftrightunsigned""",
    "col 'fromBase 'toBase": "conv",
    "v min max numBucket": "width_bucket",
    # These functions work on dates and times.
    "date": "last_day",
    "days": "date_from_unix_date",
    "date 'format": "date_format trunc",
    "'format timestamp": "date_trunc",
    "date 'dayOfWeek": "next_day",
    "field source": "date_part datepart extract",
    "start days": "date_add date_sub dateadd",
    "start months": "add_months",
    "end start": "date_diff datediff",
    "date1 date2 'roundOff=True": "months_between",
    "col 'format?": "to_date to_timestamp try_to_date",
    "timestamp format?": "to_timestamp_ltz to_timestamp_ntz to_unix_timestamp",
    "timestamp 'format?": "from_unixtime",
    "timestamp? 'format?": "unix_timestamp",
    "timestamp 'tz": "from_utc_timestamp to_utc_timestamp",
    "year month day": "make_date",
    "years months days hours mins secs": "make_timestamp_ntz try_make_timestamp_ntz",
    "years months days hours mins secs timezone?": """make_timestamp make_timestamp_ltz
        try_make_timestamp try_make_timestamp_ltz""",
    "days=0 hours=0 mins=0 secs=0": "make_dt_interval",
    "years=0 months=0": "make_ym_interval",
    "windowColumn": "window_time",
    # These functions work on strings.
    "str": "char_length character_length lcase try_url_decode ucase url_decode url_encode",
    "str trim?": "btrim",
    "str len": "left right",
    "str prefix": "startswith",
    "str suffix": "endswith",
    "str str_array": "find_in_set",
    "str 'substr": "instr",
    "str pos len": "substring",
    "str pos len?": "substr",
    "str 'delim 'count": "substring_index",
    "'substr str 'pos=1": "locate",
    "substr str start?": "position",
    "src search replace?": "replace",
    "src replace pos len=-1": "overlay",
    "src delimiter partNum": "split_part",
    "srcCol 'matching 'replace": "translate",
    "col 'len 'pad": "lpad rpad",
    "col n": "repeat",
    "left right 'threshold?": "levenshtein",
    "'sep *cols": "concat_ws",
    "'format *cols": "format_string",
    "format *cols": "printf",
    "col 'd": "format_number",
    "col 'charset": "decode encode",
    "col format": "to_char to_number to_varchar try_to_number",
    "col format?": "to_binary try_to_binary try_to_timestamp",
    "col upperChar='X' lowerChar='x' digitChar='n' otherChar?": "mask",
    "str pattern 'escapeChar?": "ilike like",
    "str 'pattern limit=-1": "split",
    "str regexp": "regexp regexp_count regexp_like regexp_substr rlike",
    "str regexp 'idx?": "regexp_extract_all regexp_instr",
    "str 'pattern 'idx": "regexp_extract",
    "string 'pattern 'replacement": "regexp_replace",
    "text pairDelim=',' keyValueDelim=':'": "str_to_map",
    "url partToExtract key?": "parse_url try_parse_url",
    # These functions work on arrays and maps.
    "col 'value": "array_append array_contains array_position array_prepend map_contains_key",
    "col 'element": "array_remove",
    "col 'extraction": "element_at",
    "col extraction": "try_element_at",
    "col index": "get",
    "col count": "array_repeat",
    "col 'asc=True": "sort_array",
    "col 'delimiter 'null_replacement?": "array_join",
    "arr pos 'value": "array_insert",
    "a1 a2": "arrays_overlap",
    "x start length": "slice",
    "start stop step?": "sequence",
    # These functions work on JSON and variants.
    "col 'path": "get_json_object",
    "col '*fields": "json_tuple",
    "'json 'options?": "schema_of_json",
    "v": "is_variant_null schema_of_variant schema_of_variant_agg",
    "v 'path 'targetType": "try_variant_get variant_get",
}


def argument_of(value: Any) -> Expression:
    """Takes a string for a column's name, and anything else but a Column for a constant."""
    return expression_of(value) if isinstance(value, str) else value_of(value)


class _PlainFunction:
    def __init__(self, spelling: str, signature: str) -> None:
        self.__name__, _, sql_name = spelling.partition(":")
        self._sql_name = sql_name or self.__name__
        self._words = signature.split()

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.Signature([_parameter(word) for word in self._words])

    def __call__(self, *positional: Any, **keywords: Any) -> Column:
        try:
            bound = self.__signature__.bind(*positional, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}(): {error}") from None
        arguments: list[Expression] = []
        for word, parameter in zip(self._words, bound.signature.parameters.values(), strict=True):
            arguments += _arguments(word, parameter, bound.arguments.get(parameter.name))
        return Column(call(self._sql_name, *arguments))


def _parameter(word: str) -> inspect.Parameter:
    name, _, default = word.partition("=")
    return inspect.Parameter(
        name.strip("'*?"),
        inspect.Parameter.VAR_POSITIONAL if "*" in name else inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=ast.literal_eval(default) if default else None if "?" in name else inspect.Parameter.empty,
    )


def _arguments(word: str, parameter: inspect.Parameter, given: Any) -> list[Expression]:
    convert = value_of if word.startswith("'") else argument_of
    if parameter.kind is parameter.VAR_POSITIONAL:
        return [convert(value) for value in unpacked(given or ())]
    if given is not None or parameter.default is parameter.empty:
        return [convert(given)]
    return [] if parameter.default is None else [value_of(parameter.default)]


FUNCTIONS: dict[str, Callable[..., Column]] = {
    spelling.partition(":")[0]: _PlainFunction(spelling, signature)
    for signature, spellings in _SIGNATURES.items()
    for spelling in spellings.split()
}
