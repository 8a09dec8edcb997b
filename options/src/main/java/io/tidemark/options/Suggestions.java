package io.tidemark.options;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds what a mistyped name probably meant. */
public final class Suggestions {
  private Suggestions() {}

  /** Returns a sentence that offers the nearest known name, or nothing if none is near. */
  public static String didYouMean(String typed, Collection<String> known) {
    return didYouMean(typed, known, name -> name);
  }

  /** Suggests the nearest known name, and shows it as {@code inFull} writes it. */
  public static String didYouMean(
      String typed, Collection<String> known, UnaryOperator<String> inFull) {
    String wanted = typed.toLowerCase(Locale.ROOT);
    LevenshteinDistance distance = new LevenshteinDistance(Math.max(2, wanted.length() / 4));
    Function<String, Integer> edits = name -> distance.apply(wanted, name.toLowerCase(Locale.ROOT));
    return known.stream()
        .filter(name -> edits.apply(name) >= 0)
        .min(Comparator.comparing(edits))
        .map(name -> " Did you mean " + inFull.apply(name) + "?")
        .orElse("");
  }
}
