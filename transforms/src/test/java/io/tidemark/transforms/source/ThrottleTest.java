package io.tidemark.transforms.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class ThrottleTest {
  @Test
  void bytesAreNeverTakenFasterThanTheRate() {
    long started = System.nanoTime();
    Throttle throttle = new Throttle(1_000_000);
    for (int row = 0; row < 2100; row++) {
      throttle.took(100);
    }
    assertThat(Duration.ofNanos(System.nanoTime() - started)).isGreaterThan(Duration.ofMillis(200));
  }
}
