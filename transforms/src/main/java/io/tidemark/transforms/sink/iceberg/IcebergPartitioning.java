package io.tidemark.transforms.sink.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.PartitionBy;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.Partitioning;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.LayoutColumns;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.store.Json;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * An Iceberg partition spec, in a form that travels with a job. Iceberg's own transforms give the
 * values.
 */
record IcebergPartitioning(List<Field> fields) implements Partitioning {
  private static final String NULL = "null";

  /** A transform, in Iceberg's spelling, of the column with an id. */
  record Field(Column column, int sourceId, String transform) implements Serializable {}

  /**
   * Returns the partitioning that a table is to have, or null for none. A table of several sources
   * is first divided by source, so that not even another engine's compaction mixes them in a file.
   * The rest is what the option says or, if that names none of its columns, what the table has.
   *
   * @param present the table's spec, or null if it stores nothing
   */
  static @Nullable IcebergPartitioning of(
      TableSchema schema,
      @Nullable PartitionSpec present,
      List<PartitionBy> candidates,
      List<TableSpec> specs) {
    Set<Field> fields = new LinkedHashSet<>();
    if (schema.namesSources()) {
      fields.add(new Field(Column.SOURCE_TABLE, schema.fieldId(Column.SOURCE_TABLE), "identity"));
    }
    Optional<Field> requested =
        candidates.stream().flatMap(candidate -> requested(candidate, schema, specs)).findFirst();
    if (requested.isPresent()) {
      fields.add(requested.get());
    } else if (present != null) {
      for (PartitionField field : present.fields()) {
        Column column =
            schema.columns().stream()
                .filter(each -> schema.fieldId(each) == field.sourceId())
                .findFirst()
                .orElseThrow(() -> lostColumn(field));
        fields.add(new Field(column, field.sourceId(), field.transform().toString()));
      }
    }
    return fields.isEmpty() ? null : new IcebergPartitioning(List.copyOf(fields));
  }

  private static Stream<Field> requested(
      PartitionBy candidate, TableSchema schema, List<TableSpec> specs) {
    List<Column> columns =
        candidate.column() == null
            ? List.of(Column.EXTRACTED_AT)
            : LayoutColumns.matches(candidate.column(), specs, schema);
    String transform =
        candidate.unit() == PartitionBy.Unit.BUCKET
            ? "bucket[" + candidate.buckets() + "]"
            : candidate.unit().name().toLowerCase(Locale.ROOT);
    return columns.stream()
        .map(
            column -> {
              if (column.type().isFloat()
                  || !Transforms.fromString(transform)
                      .canTransform(IcebergSchemas.typeOf(column, schema))) {
                throw new BadOptionException(
                    "--partitionBy: %s.%s is %s. A timestamp takes :hour, a date also :day, :month or :year, and other types take :identity or :bucket(N), but floats and arrays take none."
                        .formatted(specs.get(0).target(), column.name(), column.type()));
              }
              return new Field(column, schema.fieldId(column), transform);
            });
  }

  /** Fails if a new schema would break a spec with which stored files may have been written. */
  static void requireKept(TableMetadata table, TableSchema stored, TableSchema next) {
    for (PartitionField field : fieldsOf(table).toList()) {
      Integer namesake = next.fieldIds().get(field.name());
      if (stored.fieldIds().containsValue(field.sourceId())
          && !next.fieldIds().containsValue(field.sourceId())) {
        throw lostColumn(field);
      } else if (namesake != null
          && namesake != field.sourceId()
          && next.fieldIds().containsValue(field.sourceId())) {
        throw new TidemarkException(
            "Its new column %s has the name of one of its partition fields. Leave the column out with --excludeColumns, or write to a new table with --targetNames."
                .formatted(field.name()));
      }
    }
  }

  private static Stream<PartitionField> fieldsOf(TableMetadata table) {
    return table.specs().stream().flatMap(spec -> spec.fields().stream());
  }

  private static TidemarkException lostColumn(PartitionField field) {
    return new TidemarkException(
        "Its partition field %s comes from a column that is no longer copied, or that has a type which Iceberg cannot follow. Run reset, or write to a new table with --targetNames."
            .formatted(field.name()));
  }

  /**
   * Returns this partitioning as a spec of a table. A field that the table has had keeps its id.
   */
  PartitionSpec toSpec(TableMetadata table, Schema schema) {
    List<Map<String, Object>> described = new ArrayList<>();
    int lastId = table.lastAssignedPartitionId();
    for (Field field : fields) {
      PartitionField earlier =
          fieldsOf(table)
              .filter(
                  each ->
                      each.sourceId() == field.sourceId
                          && each.transform().toString().equals(field.transform))
              .findFirst()
              .orElse(null);
      described.add(
          Map.of(
              "name",
              earlier != null ? earlier.name() : nameOf(field, schema),
              "transform",
              field.transform,
              "source-id",
              field.sourceId,
              "field-id",
              earlier != null ? earlier.fieldId() : ++lastId));
    }
    return PartitionSpecParser.fromJson(
        schema, new String(Json.write(Map.of("spec-id", 0, "fields", described)), UTF_8));
  }

  private static String nameOf(Field field, Schema schema) {
    if (field.transform.equals("identity")) {
      return field.column.name();
    }
    String name = field.column.name() + "_" + field.transform.replace("[", "_").replace("]", "");
    while (schema.caseInsensitiveFindField(name) != null) {
      name += "_";
    }
    return name;
  }

  @Override
  public List<Column> columns() {
    return fields.stream().map(Field::column).toList();
  }

  @Override
  public boolean covers(DataFile file) {
    return file.partition() != null && file.partition().startsWith(signature());
  }

  private String signature() {
    return signature(fields.stream().map(field -> field.transform + field.sourceId));
  }

  private static String signature(PartitionSpec spec) {
    return signature(
        spec.fields().stream().map(field -> field.transform().toString() + field.sourceId()));
  }

  private static String signature(Stream<String> fields) {
    return fields.collect(joining(",", "", "="));
  }

  @Override
  @SuppressWarnings("unchecked") // Each transform is bound to the type of its column's values.
  public Function<@Nullable Object[], String> partitioner() {
    List<Function<Object, Object>> transforms = new ArrayList<>();
    List<Type> results = new ArrayList<>();
    for (Field field : fields) {
      Type type = IcebergSchemas.primitive(field.column.type());
      Transform<Object, Object> transform =
          (Transform<Object, Object>) Transforms.fromString(field.transform);
      transforms.add(transform.bind(type).compose(value -> inIcebergsForm(value, type)));
      results.add(transform.getResultType(type));
    }
    Map<List<@Nullable Object>, String> texts = new HashMap<>();
    return row -> {
      List<@Nullable Object> values = new ArrayList<>(transforms.size());
      for (int i = 0; i < transforms.size(); i++) {
        values.add(row[i] == null ? null : transforms.get(i).apply(row[i]));
      }
      return texts.computeIfAbsent(values, key -> signature() + encode(results, key::get));
    };
  }

  private static Object inIcebergsForm(Object value, Type type) {
    return switch (type.typeId()) {
      case INTEGER, DATE -> ((Number) value).intValue();
      case BINARY -> ByteBuffer.wrap((byte[]) value);
      default -> value;
    };
  }

  private static String encode(List<Type> types, IntFunction<@Nullable Object> values) {
    return IntStream.range(0, types.size())
        .mapToObj(
            i ->
                values.apply(i) == null
                    ? NULL
                    : HexFormat.of()
                        .formatHex(
                            ByteBuffers.toByteArray(
                                Conversions.toByteBuffer(types.get(i), values.apply(i)))))
        .collect(joining(","));
  }

  private static List<Type> typesOf(PartitionSpec spec) {
    return spec.partitionType().fields().stream().map(field -> field.type()).toList();
  }

  /** Returns the {@link DataFile#partition} of a stored file. */
  static @Nullable String textOf(PartitionSpec spec, StructLike partition) {
    return spec.isUnpartitioned()
        ? null
        : signature(spec) + encode(typesOf(spec), i -> partition.get(i, Object.class));
  }

  /**
   * Returns the partition of a file that is to be added, or fails if the file was written for
   * another spec.
   */
  static StructLike valuesOf(DataFile file, PartitionSpec spec) {
    String text = requireNonNullElse(file.partition(), signature(PartitionSpec.unpartitioned()));
    if (!text.startsWith(signature(spec))) {
      throw changedMeanwhile();
    }
    String[] values = text.substring(signature(spec).length()).split(",", -1);
    List<Type> types = typesOf(spec);
    StructLike partition = new PartitionData(spec.partitionType());
    for (int i = 0; i < types.size(); i++) {
      partition.set(
          i,
          values[i].equals(NULL)
              ? null
              : Conversions.fromByteBuffer(
                  types.get(i), ByteBuffer.wrap(HexFormat.of().parseHex(values[i]))));
    }
    return partition;
  }

  static TidemarkException changedMeanwhile() {
    return new TidemarkException(
        "Another engine has changed the table's partitioning or format while the run was at work."
            + " Run again.");
  }
}
