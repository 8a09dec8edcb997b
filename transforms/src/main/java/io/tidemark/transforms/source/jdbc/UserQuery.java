package io.tidemark.transforms.source.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.QuerySettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SelectText;
import io.tidemark.transforms.sql.SqlText;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A SELECT as users paste it, and what its text says about reading it in ranges. */
public final class UserQuery {
  private static final String NAME = SqlText.NAME;

  /** With any of these, each range would see other rows, or pay for all of them. */
  private static final String UNREPEATABLE =
      "\\bover\\s*(\\(|"
          + NAME
          + ")|\\b(rownum|limit|offset|tablesample|nextval|dbms_random)\\b|\\b(top\\s*[\\d(]|fetch\\s+(first|next)|distinct\\s+on)|:="
          + "|\\b(rand|random|randomblob|newid|uuid\\w*|gen_random_uuid|random_uuid|sys_guid|sample)\\s*\\(";

  /** A number for each row, in no order, as a column of its own. */
  private static final String NUMBERING =
      "(?:(?<=^select|,)\\s*)(row_number\\s*\\(\\s*\\)\\s*over\\s*\\(\\s*(?:order\\s+by\\s*(?:\\(\\s*select\\s+(?:null|\\d+)\\s*\\)|null|\\d+)\\s*)?\\)|rownum\\b)\\s*(?:as\\s+)?("
          + NAME
          + ")\\s*(?:,|from\\b)";

  private static final String ONE_TABLE =
      "select\\b.*?\\bfrom\\s+(%1$s(?:\\.%1$s)*)(?:\\s+(?:as\\s+)?%1$s)??(?:\\s+(?:where|order\\s+by)\\b.*)?"
          .formatted(NAME);
  private static final String COMBINES_ROWS =
      "\\b(distinct|group\\s+by|having|union|intersect|except|minus|connect\\s+by)\\b";

  private final String option;
  private final SqlText sql;

  public UserQuery(String option, String given, Dialect dialect) {
    SqlText text = SelectText.of(option, given, dialect.syntax());
    // SQL Server refuses a subquery that is sorted for nothing.
    Matcher sorted = text.outerMatcher("(.*)\\border\\s+by\\b.*");
    boolean needsOrder = text.outerMatcher("\\b(top|offset)\\b").find();
    boolean isSqlServer = dialect.syntax() == SqlText.Syntax.BRACKETS;
    this.option = option;
    this.sql = (isSqlServer && !needsOrder && sorted.matches()) ? text.slice(sorted, 1) : text;
  }

  public String text() {
    return sql.text();
  }

  /** Runs work that uses the query. A permanent error is reported with the query's text. */
  public <T> T checked(Supplier<T> work) {
    try {
      return work.get();
    } catch (TidemarkException e) {
      Database.rethrowUnlessPermanent(e);
      throw new BadOptionException(
          "--%s does not work: %s The query: %s"
              .formatted(option, e.failure().message(), sql.text()));
    }
  }

  /**
   * Describes the query as a table.
   *
   * @param lookUp finds the table that a name in SQL means
   */
  public SourceTable describe(
      ExtractSettings settings,
      ColumnProbe probe,
      SqlJudge judge,
      Function<SqlText, Optional<SourceTable>> lookUp) {
    QuerySettings query = requireNonNull(settings.tables().query());
    List<SourceColumn> columns = checked(() -> probe.columnsOf("*", from(sql)));
    Set<String> names = new HashSet<>();
    for (SourceColumn column : columns) {
      if (column.name().isEmpty() || !names.add(column.name())) {
        throw new BadOptionException(
            "--query has %s. Give each column a name of its own with AS."
                .formatted(
                    column.name().isEmpty()
                        ? "a column with no name"
                        : "several columns named " + column.name()));
      }
    }
    if (query.splitBy() != null) {
      KeySplitter.splitColumn(columns, query.splitBy());
    }
    // The rows are numbered outside the query, so that a range can be found by its key.
    SqlText read = sql;
    String numbering = null;
    Matcher number = sql.matcher(NUMBERING);
    if (number.find() && isOnlyShown(sql.slice(number, 2).unquoted(), settings)) {
      SqlText without = new SqlText(splice(sql.text(), number), splice(sql.code(), number));
      if (onlyTable(without) != null && !without.has(UNREPEATABLE)) {
        String alias = sql.slice(number, 2).unquoted();
        read = without;
        numbering = names.stream().filter(alias::equalsIgnoreCase).findFirst().orElseThrow();
        String expression = sql.slice(number, 1).text();
        columns = new ArrayList<>(columns);
        columns.replaceAll(
            each -> each.name().equalsIgnoreCase(alias) ? each.as(expression) : each);
      }
    }
    boolean repeatable = !read.has(UNREPEATABLE);
    Optional<SourceTable> table =
        Optional.ofNullable(repeatable ? onlyTable(read) : null).flatMap(lookUp);
    String changesUnseen =
        (!repeatable || numbering != null)
            ? "the query numbers, limits or samples its rows"
            : judge.readsMoreThanItsTables(sql)
                ? "the query may depend on the clock, or on more than its tables"
                : null;
    SourceTable.Part size =
        table
            .map(found -> found.parts().get(0))
            .orElse(SourceTable.Part.of("", SourceTable.Part.UNKNOWN, 0));
    String target = query.targetName();
    List<String> key = table.map(SourceTable::key).filter(names::containsAll).orElse(List.of());
    return new SourceTable.Builder("", target, "query " + target, target)
        .identity("query " + UUID.nameUUIDFromBytes((target + " " + sql.text()).getBytes(UTF_8)))
        .columns(columns)
        .parts(List.of(SourceTable.Part.of(from(read), size.rows(), size.bytes())))
        .changesUnseen(changesUnseen)
        .query(new SourceTable.Query(repeatable, key, numbering))
        .build();
  }

  /** Whether only the output uses a column, so that its values may be assigned differently. */
  private boolean isOnlyShown(String column, ExtractSettings settings) {
    String where = requireNonNullElse(settings.tables().where(), "");
    String named = settings.tables().primaryKeys() + " " + settings.changes().lastUpdatedColumns();
    Pattern name = Pattern.compile("(?i)\\b" + Pattern.quote(column) + "\\b");
    return name.matcher(String.join(" ", sql.text(), where, named)).results().count() == 1;
  }

  private static String splice(String text, Matcher number) {
    return text.substring(0, number.start(1)) + "0 " + text.substring(number.end(1));
  }

  private static String from(SqlText query) {
    return "(" + query.text() + ") q";
  }

  private static @Nullable SqlText onlyTable(SqlText query) {
    Matcher table = query.outerMatcher(ONE_TABLE);
    return (table.matches() && !query.outerMatcher(COMBINES_ROWS).find())
        ? query.slice(table, 1)
        : null;
  }
}
