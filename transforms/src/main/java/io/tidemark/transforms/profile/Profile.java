package io.tidemark.transforms.profile;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The measures of one table.
 *
 * @param groups one with no values if there is no grouping, or no row
 */
public record Profile(String table, List<String> groupBy, List<Group> groups) {
  /** The rows that have the same values of the grouping. */
  public record Group(List<@Nullable String> values, List<Measure> measures) {
    /** Lists the measures of whole rows, each with its value as the function shows it. */
    public String summary(Function<Measure, String> shown) {
      return measures.stream()
          .filter(measure -> measure.column() == null)
          .map(measure -> measure.name() + " " + shown.apply(measure))
          .collect(joining(", "));
    }
  }
}
