package io.tidemark.options;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the text of a location says about where it is. */
public final class Locations {
  private static final Pattern SCHEME = Pattern.compile("(?s)([a-zA-Z][a-zA-Z0-9+.-]+):.*");

  private Locations() {}

  /** Returns the scheme in lower case; {@code file} for a plain path. */
  public static String scheme(String location) {
    Matcher scheme = SCHEME.matcher(location);
    return scheme.matches() ? scheme.group(1).toLowerCase(Locale.ROOT) : "file";
  }

  public static boolean isLocal(String location) {
    return scheme(location).equals("file");
  }

  /** Returns where the files of an output lie: for {@code iceberg:LOCATION}, that location. */
  public static String filesOf(String output) {
    return scheme(output).equals("iceberg") ? output.substring(output.indexOf(':') + 1) : output;
  }
}
