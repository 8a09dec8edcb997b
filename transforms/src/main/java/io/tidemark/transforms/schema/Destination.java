package io.tidemark.transforms.schema;

import java.text.Normalizer;
import java.util.regex.Pattern;

/** A kind of target, and the names and types that it takes. */
public enum Destination {
  /** Leaves out of names what file systems, globs and Hive-style partition names give a meaning. */
  FILES("[^\\p{L}\\p{M}\\p{N}_ .$+()-]|^[. ]|[. ]$", "_tidemark"),
  BIGQUERY("[^\\p{L}\\p{M}\\p{N}_ -]|^ | $", "_tidemark.*");

  /** BigQuery's reserved starts of a column's name, and ours. */
  private static final Pattern NEEDS_PREFIX =
      Pattern.compile(
          "(?i)(\\d|_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_(SEQUENCE_NUMBER|TYPE|TIMESTAMP)|_field_|_tidemark|$).*");

  private final Pattern unsafeInTarget;
  private final Pattern reservedTarget;

  Destination(String unsafeInTarget, String reservedTarget) {
    this.unsafeInTarget = Pattern.compile(unsafeInTarget);
    this.reservedTarget = Pattern.compile(reservedTarget, Pattern.CASE_INSENSITIVE);
  }

  public String targetName(String name) {
    String safe = unsafeInTarget.matcher(name).replaceAll("_");
    if (!reservedTarget.matcher(safe).matches()) {
      return safe;
    }
    return this == FILES ? safe + "_" : "t" + safe;
  }

  public String columnName(String name) {
    if (this == FILES) {
      return name;
    }
    String plain =
        Normalizer.normalize(name, Normalizer.Form.NFD)
            .replaceAll("\\p{M}", "")
            .replace("ß", "ss")
            .replaceAll("\\W", "_");
    return NEEDS_PREFIX.matcher(plain).matches() ? "c" + plain : plain;
  }

  /** Returns what a column is stored as unless users say otherwise. */
  ColumnType typeOf(SourceColumn column) {
    return (this == BIGQUERY && column.baseType().equals("time"))
        ? ColumnType.of(ColumnType.Kind.TIME).asList(column.type().list())
        : column.type();
  }
}
