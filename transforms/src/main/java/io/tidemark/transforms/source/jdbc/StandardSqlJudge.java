package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SqlText;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The judge for a database that cannot be asked. It knows SQL's keywords and its usual pure
 * functions.
 */
final class StandardSqlJudge extends SqlJudge {
  private static final String KEYWORDS =
      """
      all and any as between both by case collate distinct div else end escape except exists false filter for from \
      glob having ilike in intersect interval is join leading like mod n not null on or regexp rlike select some \
      then trailing true union using values when where xor \
      day hour minute month quarter second week year \
      bigint binary boolean char character date datetime datetime2 decimal double float int integer nchar number \
      numeric nvarchar precision real signed smallint text time timestamp unsigned varbinary varchar varchar2\
      """;
  private static final String FUNCTIONS =
      """
      abs ascii avg cast ceil ceiling char_length charindex coalesce concat concat_ws convert count date_add \
      date_format date_sub dateadd datediff datepart decode extract floor greatest hashbytes hex if ifnull iif instr isnull \
      json_extract json_unquote json_value least left len length locate lower lpad ltrim max md5 min nullif nvl nvl2 \
      position power replace reverse right round rpad rtrim sha2 sign sqrt substr substring sum \
      to_char to_number trim trunc truncate try_cast upper\
      """;
  private static final Set<String> KNOWN = Set.of((KEYWORDS + " " + FUNCTIONS).split(" ", -1));

  /** A function whose name has a schema or quotes is the user's own, and so is a variable. */
  @Override
  protected boolean callsOnlyPureCode(SqlText sql) {
    return !sql.has("@")
        && found(sql, "(\\.?" + SqlText.NAME + ")\\s*\\(").allMatch(KNOWN::contains);
  }

  /** Oracle calls a function that takes no arguments by its bare name. */
  @Override
  protected boolean knowsEveryName(SqlText expression, SourceTable table) {
    Set<String> own =
        Stream.concat(table.path().stream(), table.columns().stream().map(SourceColumn::name))
            .map(name -> name.toLowerCase(Locale.ROOT))
            .collect(Collectors.toSet());
    return found(expression, "(" + SqlText.NAME + ")")
        .filter(word -> !own.contains(word) && !KNOWN.contains(word))
        .allMatch(word -> word.matches("\\d.*|n?" + SqlText.QUOTED + "+"));
  }
}
