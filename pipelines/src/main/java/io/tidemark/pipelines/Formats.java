package io.tidemark.pipelines;

import java.util.List;
import java.util.Locale;

/** Numbers as people read them. */
final class Formats {
  private static final List<String> UNITS = List.of("B", "kB", "MB", "GB", "TB", "PB");

  private Formats() {}

  static String count(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  static String count(long number, String noun) {
    return count(number) + " " + noun + (number == 1 ? "" : "s");
  }

  static String bytes(long bytes) {
    int unit =
        bytes < 1000 ? 0 : Math.min(UNITS.size() - 1, (int) (Math.log10((double) bytes) / 3));
    String format = unit == 0 ? "%.0f %s" : "%.1f %s";
    return String.format(Locale.ROOT, format, bytes / Math.pow(1000, unit), UNITS.get(unit));
  }

  static String seconds(double seconds) {
    long whole = Math.round(seconds);
    if (seconds < 60) {
      return String.format(Locale.ROOT, "%.1f s", seconds);
    } else if (whole < 3600) {
      return whole / 60 + " min " + whole % 60 + " s";
    }
    return whole < 172_800
        ? whole / 3600 + " h " + whole % 3600 / 60 + " min"
        : whole / 86_400 + " days";
  }
}
