package io.tidemark.options.model;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A join of memory tables. A row of the result has a match in every required input; if none is
 * required, it is a full join.
 *
 * @param nullSafe whether a NULL key matches another
 * @param on a condition in place of the inputs' keys, or null
 */
public record Join(List<Input> inputs, boolean nullSafe, @Nullable String on, List<Field> select)
    implements Step.Work {
  /** One input. On the Beam runner, a broadcast input is sent whole to every bucket. */
  public record Input(
      String table, String alias, List<String> key, boolean required, boolean broadcast)
      implements Serializable {}

  /** A column of an input and its name in the result. A null column means all columns. */
  public record Field(String input, @Nullable String column, @Nullable String name)
      implements Serializable {}

  public boolean isOuter() {
    return inputs.stream().anyMatch(input -> !input.required());
  }
}
