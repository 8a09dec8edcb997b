package io.tidemark.transforms.pushdown;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.Suggestions;
import io.tidemark.options.model.Join;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.TidemarkException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes a join as one query that every engine accepts. */
final class JoinSql {
  private JoinSql() {}

  static String of(Join join, Function<String, TableQueries> tables) {
    Map<String, TableQueries> byAlias =
        join.inputs().stream()
            .collect(Collectors.toMap(Join.Input::alias, input -> tables.apply(input.table())));
    TableQueries spelling = byAlias.values().iterator().next();
    List<Join.Input> inputs =
        join.inputs().stream().sorted(Comparator.comparing(input -> !input.required())).toList();
    boolean full = !inputs.get(0).required();
    StringBuilder from = new StringBuilder();
    for (int i = 0; i < inputs.size(); i++) {
      Join.Input input = inputs.get(i);
      from.append(i == 0 ? "" : input.required() ? " JOIN " : full ? " FULL JOIN " : " LEFT JOIN ")
          .append(spelling.quote(input.table()))
          .append(" AS ")
          .append(spelling.quote(input.alias()));
      if (i > 0) {
        // After a full join, the key is that of whichever input had the row.
        List<Join.Input> earlier = inputs.subList(0, full ? i : 1);
        String equals = join.nullSafe() ? " IS NOT DISTINCT FROM " : " = ";
        String byKey =
            IntStream.range(0, join.on() == null ? input.key().size() : 0)
                .mapToObj(
                    k -> keyOf(earlier, k, byAlias) + equals + keyOf(List.of(input), k, byAlias))
                .collect(joining(" AND "));
        from.append(" ON ").append(join.on() == null ? byKey : "(" + join.on() + "\n)");
      }
    }
    Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    List<String> select = new ArrayList<>();
    for (Join.Field field : join.select()) {
      TableQueries table = requireNonNull(byAlias.get(field.input()));
      for (String column : field.column() != null ? List.of(field.column()) : columnsOf(table)) {
        String name = requireNonNullElse(field.name(), column);
        if (!names.add(name)) {
          throw new TidemarkException(
              "The join would have two columns named %s. List its columns in select, and rename one with AS."
                  .formatted(name));
        }
        select.add(column(field.input(), column, byAlias) + " AS " + spelling.quote(name));
      }
    }
    return "SELECT " + String.join(", ", select) + " FROM " + from;
  }

  private static String keyOf(
      List<Join.Input> inputs, int position, Map<String, TableQueries> tables) {
    String values =
        inputs.stream()
            .map(input -> column(input.alias(), input.key().get(position), tables))
            .collect(joining(", "));
    return inputs.size() == 1 ? values : "COALESCE(" + values + ")";
  }

  private static List<String> columnsOf(TableQueries table) {
    return table.fields().stream().map(TableQueries.Field::name).toList();
  }

  private static String column(String alias, String name, Map<String, TableQueries> tables) {
    TableQueries table = requireNonNull(tables.get(alias));
    if (columnsOf(table).stream().noneMatch(name::equalsIgnoreCase)) {
      throw new TidemarkException(
          "%s has no column %s.%s"
              .formatted(alias, name, Suggestions.didYouMean(name, columnsOf(table))));
    }
    return table.quote(alias) + "." + table.quote(name);
  }
}
