// Decodes Parquet files with Trino's reader, for readers.py.
// Each line of input names a file and its columns' types. Each line of output has the rows or an error.

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.base.Throwables;
import io.trino.memory.context.AggregatedMemoryContext;
import io.trino.parquet.*;
import io.trino.parquet.predicate.PredicateUtils;
import io.trino.parquet.reader.*;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.type.*;
import org.joda.time.DateTimeZone;

static final ParquetReaderOptions OPTIONS = ParquetReaderOptions.defaultOptions();

void main() {
  var json = JsonMapper.builder().disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
      .enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();
  var input = new BufferedReader(new InputStreamReader(System.in));
  input.lines().forEach(line -> {
    try {
      var request = json.readTree(line);
      var rows = read(Path.of(request.get("path").asText()), (RowType) type(request.get("type")));
      IO.println(json.writeValueAsString(Map.of("rows", rows)));
    } catch (Exception error) {
      IO.println(json.createObjectNode().put("error", Throwables.getStackTraceAsString(error)));
    }
  });
}

List<Object> read(Path path, RowType rowType) throws IOException {
  var rows = new ArrayList<Object>();
  try (var reader = open(path, rowType)) {
    for (var page = reader.nextPage(); page != null; page = reader.nextPage()) {
      for (int row = 0; row < page.getPositionCount(); row++) {
        var cells = new ArrayList<Object>();
        for (var field : rowType.getFields()) {
          cells.add(field.getType().getObjectValue(page.getBlock(cells.size()), row));
        }
        rows.add(encode(rowType, cells));
      }
    }
  }
  return rows;
}

ParquetReader open(Path path, RowType rowType) throws IOException {
  byte[] bytes = Files.readAllBytes(path);
  var source = new AbstractParquetDataSource(new ParquetDataSourceId(path.toString()), bytes.length, OPTIONS) {
    @Override
    protected void readInternal(long position, byte[] buffer, int offset, int length) {
      System.arraycopy(bytes, (int) position, buffer, offset, length);
    }
  };
  var footer = MetadataReader.readFooter(source, Optional.empty());
  var schema = footer.getFileMetaData().getSchema();
  var stored = ParquetTypeUtils.getColumnIO(schema, schema);
  var columns = new ArrayList<Column>();
  for (var field : rowType.getFields()) {
    var name = field.getName().orElseThrow();
    var column = ParquetTypeUtils.lookupColumnByName(stored, name);
    columns.add(new Column(name, ParquetTypeUtils.constructField(field.getType(), column).orElseThrow()));
  }
  var descriptors = ParquetTypeUtils.getDescriptors(schema, schema);
  var everything = PredicateUtils.buildPredicate(schema, TupleDomain.all(), descriptors, DateTimeZone.UTC);
  var groups = PredicateUtils.getFilteredRowGroups(0, bytes.length, source, footer, List.of(TupleDomain.all()),
      List.of(everything), descriptors, DateTimeZone.UTC, 1000, OPTIONS);
  return new ParquetReader(Optional.ofNullable(footer.getFileMetaData().getCreatedBy()), columns, false, groups,
      source, DateTimeZone.UTC, AggregatedMemoryContext.newSimpleAggregatedMemoryContext(), OPTIONS,
      RuntimeException::new, Optional.empty(), Optional.empty(), Optional.empty());
}

// A type arrives as a list of its name and its parameters.
Type type(JsonNode node) {
  return switch (node.get(0).asText()) {
    case "bool" -> BooleanType.BOOLEAN;
    case "int8" -> TinyintType.TINYINT;
    case "int16" -> SmallintType.SMALLINT;
    case "int32" -> IntegerType.INTEGER;
    case "int64" -> BigintType.BIGINT;
    case "float" -> RealType.REAL;
    case "double" -> DoubleType.DOUBLE;
    case "string", "large_string", "string_view" -> VarcharType.VARCHAR;
    case "binary", "large_binary", "binary_view" -> VarbinaryType.VARBINARY;
    case "date32[day]" -> DateType.DATE;
    case "timestamp[us]" -> TimestampType.TIMESTAMP_MICROS;
    case "timestamp[us, tz=UTC]" -> TimestampWithTimeZoneType.TIMESTAMP_TZ_MICROS;
    case "decimal" -> DecimalType.createDecimalType(node.get(1).asInt(), node.get(2).asInt());
    case "list" -> new ArrayType(type(node.get(1)));
    case "map" -> new MapType(type(node.get(1)), type(node.get(2)), new TypeOperators());
    case "struct" -> RowType.from(
        node.get(1).propertyStream().map(field -> RowType.field(field.getKey(), type(field.getValue()))).toList());
    default -> throw new IllegalArgumentException("ReadParquet.java lacks the type " + node);
  };
}

// A value that JSON cannot hold becomes an object whose only key says what it is.
Object encode(Type type, Object value) {
  return switch (value) {
    case null -> null;
    case Float number -> number.doubleValue();
    case SqlDecimal decimal -> Map.of("decimal", decimal.toString());
    case SqlVarbinary binary -> Map.of("binary", HexFormat.of().formatHex(binary.getBytes()));
    case SqlDate date -> date.getDays();
    case SqlTimestamp time -> time.getEpochMicros();
    case SqlTimestampWithTimeZone time -> time.getEpochMillis() * 1000 + time.getPicosOfMilli() / 1_000_000;
    case List<?> items when type instanceof ArrayType array ->
        items.stream().map(item -> encode(array.getElementType(), item)).toList();
    case List<?> cells -> tuple(((RowType) type).getFields().stream().map(RowType.Field::getType).toList(), cells);
    case Map<?, ?> entries when type instanceof MapType map -> {
      var types = List.of(map.getKeyType(), map.getValueType());
      yield entries.keySet().stream().map(key -> tuple(types, Arrays.asList(key, entries.get(key)))).toList();
    }
    default -> value;
  };
}

Object tuple(List<Type> types, List<?> parts) {
  return Map.of("tuple", IntStream.range(0, parts.size()).mapToObj(i -> encode(types.get(i), parts.get(i))).toList());
}
