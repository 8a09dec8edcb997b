package io.tidemark.transforms.source.jdbc;

import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SqlText;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;

/** Asks a database what a select list would give, without reading a row. */
public interface ColumnProbe {
  /** Returns the columns of a select list. Each is selected by its own name and has no id. */
  List<SourceColumn> columnsOf(String selectList, String from);

  /** Reads the value of {@code --extraColumns}. */
  static SqlText extraColumns(String list, Dialect dialect) {
    return SqlText.of("extraColumns", "a list of SQL expressions", list, dialect.syntax());
  }

  /** Returns a table with the columns of {@code --extraColumns}. */
  default SourceTable withExtraColumns(
      SourceTable table, TableSettings settings, Dialect dialect, SqlJudge judge) {
    if (settings.extraColumns() == null || !settings.share().has(table.path())) {
      return table;
    }
    List<SqlText> items = extraColumns(settings.extraColumns(), dialect).items();
    SourceTable.Part part = table.parts().get(0);
    List<SourceColumn> found;
    try {
      found =
          columnsOf(
              items.stream().map(SqlText::text).collect(joining(", ")),
              part.from() + Conditions.where(part.condition()));
    } catch (TidemarkException e) {
      Database.rethrowUnlessPermanent(e);
      throw new BadOptionException(
          "--extraColumns does not work on %s: %s".formatted(table.label(), e.failure().message()));
    }
    List<SourceColumn> columns = new ArrayList<>();
    boolean readsMore = false;
    for (SqlText item : items) {
      Matcher named = item.outerMatcher("(.*)\\bas\\s+" + SqlText.NAME);
      if (!named.matches() && !item.matcher(SqlText.NAME).matches()) {
        throw new BadOptionException(
            "--extraColumns: give %s a name with AS.".formatted(item.text()));
      }
      SqlText expression = named.matches() ? item.slice(named, 1) : item;
      columns.add(found.get(columns.size()).asExtra(expression.text()));
      readsMore |= judge.readsMoreThanItsRow(expression, table);
    }
    return table.plus(
        columns,
        items.stream().map(item -> "extra " + item.text()).toList(),
        readsMore ? "--extraColumns depends on more than the row itself" : null);
  }
}
