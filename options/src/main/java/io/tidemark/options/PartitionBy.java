package io.tidemark.options;

import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A candidate for the partitioning of a table.
 *
 * @param column null for the time of ingestion
 * @param buckets how many there are, if the unit is a bucket
 */
public record PartitionBy(@Nullable NamePattern column, Unit unit, int buckets)
    implements Serializable {
  /** The most partitions that one commit writes to. */
  public static final int MAX_PARTITIONS = 10_000;

  private static final Pattern BUCKET = Pattern.compile("(?i)bucket\\s*\\(\\s*(\\d{1,9})\\s*\\)");

  /** What a partition holds: a span of time, one value, or the values with the same hash. */
  public enum Unit {
    HOUR,
    DAY,
    MONTH,
    YEAR,
    IDENTITY,
    BUCKET;

    public boolean isOfTime() {
      return this != IDENTITY && this != BUCKET;
    }
  }

  /**
   * Returns the candidates in order of rank. One that names a table outranks one for all tables.
   */
  static List<PartitionBy> parseList(@Nullable LayoutOptions options) {
    return OptionText.list("partitionBy", options == null ? null : options.getPartitionBy())
        .stream()
        .map(PartitionBy::parse)
        .sorted(Comparator.comparing(each -> each.column == null || !each.column.isQualified()))
        .toList();
  }

  private static PartitionBy parse(String item) {
    List<String> parts = OptionText.split("partitionBy", item, ":=");
    if (parts.size() > 2 || parts.contains("") || parts.get(0).matches("[^\"]*\\(.*")) {
      throw new BadOptionException(
          "--partitionBy needs a column and perhaps a unit, such as created_at:month or"
              + " id:bucket(16), but has: "
              + item);
    }
    NamePattern column =
        parts.get(0).equalsIgnoreCase("_PARTITIONTIME")
            ? null
            : NamePattern.parse("partitionBy", parts.get(0));
    String unit = parts.size() == 2 ? parts.get(1) : "day";
    if (!unit.matches("(?i)bucket.*")) {
      return new PartitionBy(column, OptionText.choiceOr("partitionBy", unit, Unit.DAY), 0);
    }
    Matcher bucket = BUCKET.matcher(unit);
    int buckets = bucket.matches() ? Integer.parseInt(bucket.group(1)) : 0;
    if (buckets < 1 || buckets > MAX_PARTITIONS) {
      throw new BadOptionException(
          "--partitionBy needs from 1 to %s buckets, as in id:bucket(16), but has: %s"
              .formatted(MAX_PARTITIONS, item));
    }
    return new PartitionBy(column, Unit.BUCKET, buckets);
  }

  /** Returns the columns that the candidates name. */
  public static List<NamePattern> columnsOf(List<PartitionBy> candidates) {
    return candidates.stream().map(PartitionBy::column).filter(Objects::nonNull).toList();
  }
}
