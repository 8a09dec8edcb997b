package io.tidemark.options.model;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the {@code join} of a step. */
final class JoinReader {
  private static final String NAME = "(\"[^\"]+\"|[\\p{L}\\p{N}_$]+)";
  private static final Pattern FIELD =
      Pattern.compile("(?i)" + NAME + "\\.(?:\\*|" + NAME + "(?:\\s+as\\s+" + NAME + ")?)");

  private JoinReader() {}

  static Join read(Section step) {
    Section join = step.section("join", ModelKeys.JOIN);
    String on = join.text("on");
    List<Join.Input> inputs = new ArrayList<>();
    for (Node node : join.items("inputs")) {
      Node mapping = node.text() == null ? node : Node.mapping(node.line(), Map.of("table", node));
      Section input = Section.of(mapping, "an input", ModelKeys.JOIN_INPUT, step.mistakes());
      String table = requireNonNullElse(input.text("table"), "").toLowerCase(Locale.ROOT);
      String alias = requireNonNullElse(input.text("as"), table).toLowerCase(Locale.ROOT);
      List<String> key = input.list("key").stream().map(JoinReader::unquoted).toList();
      if (table.isEmpty()) {
        input.wrong("table", "an input needs a table.");
      } else if (inputs.stream().anyMatch(other -> other.alias().equals(alias))) {
        input.wrong(
            "table", "two inputs are called %s. Rename one with the key as.".formatted(alias));
      } else if (key.isEmpty() == (on == null)
          || (!inputs.isEmpty() && key.size() != inputs.get(0).key().size())) {
        input.wrong(
            "key",
            "give every input a key of the same length, or give none a key and the join a condition"
                + " in on.");
      }
      inputs.add(
          new Join.Input(
              table, alias, key, input.flag("required", true), input.flag("broadcast", false)));
    }
    if (inputs.size() < 2 || (on != null && (inputs.size() > 2 || join.has("nullSafe")))) {
      join.wrong(
          "inputs",
          "a join needs two or more inputs. One with on takes exactly two, and no nullSafe.");
    }
    List<String> aliases = inputs.stream().map(Join.Input::alias).toList();
    List<Join.Field> select = new ArrayList<>();
    for (String item : join.list("select")) {
      Matcher field = FIELD.matcher(item);
      String alias = field.matches() ? unquoted(field.group(1)).toLowerCase(Locale.ROOT) : "";
      if (aliases.contains(alias)) {
        String column = field.group(2) == null ? null : unquoted(field.group(2));
        String name = field.group(3) == null ? column : unquoted(field.group(3));
        select.add(new Join.Field(alias, column, name));
      } else {
        join.wrong(
            "select",
            "%s must be INPUT.COLUMN, perhaps with AS NAME, or INPUT.*, where the inputs are %s."
                .formatted(item, String.join(", ", aliases)));
      }
    }
    if (select.isEmpty()) {
      aliases.forEach(alias -> select.add(new Join.Field(alias, null, null)));
    }
    return new Join(inputs, join.flag("nullSafe", false), on, select);
  }

  private static String unquoted(String name) {
    return name.replaceFirst("^\"(.*)\"$", "$1");
  }
}
