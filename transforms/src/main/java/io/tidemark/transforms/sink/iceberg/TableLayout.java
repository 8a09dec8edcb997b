package io.tidemark.transforms.sink.iceberg;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.IcebergSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.TargetState;
import java.io.Serializable;
import java.util.List;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * The partitioning and the format that a commit gives a table.
 *
 * @param partitioning null for none
 * @param earlierSpecId the spec that the table had when the files were written
 */
record TableLayout(@Nullable IcebergPartitioning partitioning, int earlierSpecId, int formatVersion)
    implements Serializable {
  /** Position deletes can be read by more engines than deletion vectors. */
  static final int DEFAULT_FORMAT = 2;

  private static final int FORMAT_OF_VECTORS = 3;

  /**
   * Applies the options to a table, or fails if they do not fit it.
   *
   * @param table null if it does not exist
   */
  static TableLayout of(
      IcebergSettings settings,
      @Nullable TableMetadata table,
      TargetState state,
      TableSchema schema,
      List<TableSpec> specs) {
    int present = table == null ? DEFAULT_FORMAT : table.formatVersion();
    int format = requireNonNullElse(settings.formatVersion(), present);
    if (present > FORMAT_OF_VECTORS) {
      throw new TidemarkException(
          "Another engine has upgraded it to Iceberg's format %s, but Tidemark writes 2 and 3. Write to a new table with --targetNames."
              .formatted(present));
    } else if (format < present) {
      throw new TidemarkException(
          "It has Iceberg's format %s, from which there is no way back. Leave out --icebergFormat, or write to a new table with --targetNames."
              .formatted(present));
    }
    PartitionSpec spec = null;
    if (table != null && state.schema() != null) {
      IcebergPartitioning.requireKept(table, state.schema(), schema);
      spec = table.spec();
    }
    return new TableLayout(
        IcebergPartitioning.of(schema, spec, settings.partitionBy(), specs),
        table == null ? 0 : table.defaultSpecId(),
        format);
  }

  boolean hasDeletionVectors() {
    return formatVersion >= FORMAT_OF_VECTORS;
  }

  /** Returns a table with this layout and a schema. */
  TableMetadata applyTo(TableMetadata table, Schema schema) {
    if (table.defaultSpecId() != earlierSpecId || table.formatVersion() > formatVersion) {
      throw IcebergPartitioning.changedMeanwhile();
    }
    return TableMetadata.buildFrom(table)
        .upgradeFormatVersion(formatVersion)
        .setCurrentSchema(schema, Math.max(table.lastColumnId(), schema.highestFieldId()))
        .setDefaultPartitionSpec(
            partitioning == null
                ? PartitionSpec.unpartitioned()
                : partitioning.toSpec(table, schema))
        .build();
  }
}
