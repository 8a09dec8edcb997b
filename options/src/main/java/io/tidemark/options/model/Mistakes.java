package io.tidemark.options.model;

import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Collects the mistakes in a model file, so that they can all be reported at once. */
final class Mistakes {
  private static final int SHOWN = 100;
  private static final Pattern OPTION = Pattern.compile("(?<![\\w-])--(\\w+)");

  private final String file;
  private final UnaryOperator<String> wording;
  private final Map<Integer, Set<String>> byLine = new TreeMap<>();

  /** {@code wording} turns an option's name into the file's word for it, such as a heading. */
  Mistakes(String file, UnaryOperator<String> wording) {
    this.file = file;
    this.wording = wording;
  }

  void add(int line, String message) {
    String worded = OPTION.matcher(message).replaceAll(option -> wording.apply(option.group(1)));
    byLine.computeIfAbsent(line, key -> new LinkedHashSet<>()).add(worded);
  }

  /** Returns the value. If the supplier refuses an option, records why and returns null. */
  <T> @Nullable T unlessBad(int line, Supplier<@Nullable T> value) {
    try {
      return value.get();
    } catch (BadOptionException e) {
      add(line, String.valueOf(e.getMessage()));
      return null;
    }
  }

  /** Notes a mistake that ends the reading, and returns the exception to throw. */
  BadOptionException fatal(int line, String message) {
    add(line, message);
    return report();
  }

  void throwIfAny() {
    if (!byLine.isEmpty()) {
      throw report();
    }
  }

  private BadOptionException report() {
    List<String> all = new ArrayList<>();
    byLine.forEach(
        (line, messages) ->
            messages.forEach(message -> all.add("%s, line %s: %s".formatted(file, line, message))));
    return new BadOptionException(
        all.stream().limit(SHOWN).collect(joining("\n"))
            + (all.size() > SHOWN ? "\nand " + (all.size() - SHOWN) + " more." : ""));
  }
}
