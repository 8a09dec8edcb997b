package io.tidemark.transforms.sink.iceberg;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RetentionTest {
  private static final long HOUR = Duration.ofHours(1).toMillis();

  /** Takes snapshots that were made some hours apart, the last of them at time 0. */
  private static OptionalLong expiry(Map<String, String> properties, int count, int hoursApart) {
    return Retention.of(properties)
        .expiresBefore(
            LongStream.range(0, count).map(i -> -i * hoursApart * HOUR).boxed().toList(), 0);
  }

  @Test
  void aHundredSnapshotsOfTheLastFiveDaysStayByDefault() {
    assertThat(expiry(Map.of(), 120, 1)).isEmpty();
    assertThat(expiry(Map.of(), 121, 1)).hasValue(-99 * HOUR);
    assertThat(expiry(Map.of(), 6, 24)).isEmpty();
    assertThat(expiry(Map.of(), 7, 24)).hasValue(-120 * HOUR);
    assertThat(expiry(Map.of(), 3, 1000)).isEmpty();
  }

  @Test
  void anAgeThatTheOwnerHasSetHoldsForAnyNumberOfSnapshots() {
    Map<String, String> month = Map.of("history.expire.max-snapshot-age-ms", "" + 720 * HOUR);

    assertThat(expiry(month, 800, 1)).isEmpty();
    assertThat(expiry(month, 900, 1)).hasValue(-720 * HOUR);
    assertThat(expiry(Map.of("history.expire.max-snapshot-age-ms", "" + Long.MAX_VALUE), 900, 24))
        .isEmpty();
  }

  @Test
  void theOwnerCanKeepMoreSnapshotsOrAllOfThem() {
    assertThat(expiry(Map.of("history.expire.min-snapshots-to-keep", "500"), 500, 24)).isEmpty();
    assertThat(expiry(Map.of("gc.enabled", "false"), 900, 24)).isEmpty();
  }
}
