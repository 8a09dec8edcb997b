package io.tidemark.transforms.sink.iceberg;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.util.PropertyUtil;

/**
 * Which snapshots a table keeps.
 *
 * @param fewest how many stay, whatever their age
 * @param most how many stay at most
 */
record Retention(int fewest, int most, long ageMillis) {
  /** A commit makes up to two snapshots, and the last commit must be possible to undo. */
  private static final int FEWEST = 3;

  private static final int MOST = 100;
  private static final Duration AGE = Duration.ofDays(5);

  /** Each expiry reads every manifest, so it waits until a fifth more than is kept has gathered. */
  private static final double SLACK = 1.2;

  /** Follows Iceberg's own table properties where the table's owner has set them. */
  static Retention of(Map<String, String> properties) {
    int fewest =
        PropertyUtil.propertyAsBoolean(properties, TableProperties.GC_ENABLED, true)
            ? Math.max(
                FEWEST,
                PropertyUtil.propertyAsInt(properties, TableProperties.MIN_SNAPSHOTS_TO_KEEP, 0))
            : Integer.MAX_VALUE;
    Long age = PropertyUtil.propertyAsNullableLong(properties, TableProperties.MAX_SNAPSHOT_AGE_MS);
    return age == null
        ? new Retention(fewest, Math.max(fewest, MOST), AGE.toMillis())
        : new Retention(fewest, Integer.MAX_VALUE, age);
  }

  /**
   * Returns the time before which snapshots expire, or nothing if no expiry is due.
   *
   * @param times when each snapshot was made, in milliseconds since 1970
   */
  OptionalLong expiresBefore(List<Long> times, long now) {
    List<Long> newestFirst = times.stream().sorted(Comparator.reverseOrder()).toList();
    int count = times.size();
    boolean due =
        count > fewest
            && (count > most * SLACK || now - newestFirst.get(count - 1) >= ageMillis * SLACK);
    return due
        ? OptionalLong.of(Math.max(now - ageMillis, newestFirst.get(Math.min(count, most) - 1)))
        : OptionalLong.empty();
  }
}
