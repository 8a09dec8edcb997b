package io.tidemark.transforms.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.fail;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.sql.SqlText.Syntax;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Generated SQL, of which the generator knows what is code, what is quoted and what is comment. */
class SqlTextTest {
  private static final int SEEDS = 600;

  /** Text that would mean something if it were taken for code. */
  private static final String[] TRAPS = {
    "'",
    "\"",
    "`",
    "[",
    "]",
    "(",
    ")",
    ",",
    ";",
    "--",
    "#",
    "/*",
    "*/",
    "\\",
    "$$",
    "$a$",
    "$A$",
    "\n",
    " ",
    "é",
    "😀",
    "delete from t",
    "$CONDITIONS",
    "??"
  };

  @ParameterizedTest
  @EnumSource(Syntax.class)
  void quotesAndCommentsAreMaskedAndListsSplitAtTheirOwnCommas(Syntax syntax) {
    for (int seed = 0; seed < SEEDS; seed++) {
      Generator sql = new Generator(seed, syntax);
      List<SqlText> items = new ArrayList<>(List.of(sql.expression(0)));
      SqlText list = items.get(0);
      while (sql.random.nextBoolean()) {
        items.add(sql.expression(0));
        list = join(list, sql.gap(), code(","), sql.gap(), items.get(items.size() - 1));
      }
      String given = join(sql.gap(), list, sql.gap(), code(sql.pick("", ";")), sql.gap()).text();
      SqlText read = accepted(seed, given, () -> SqlText.of("where", "SQL", given, syntax));
      assertThat(read).as("seed %s: %s", seed, given).isEqualTo(list);
      assertThat(read.items()).as("seed %s: %s", seed, given).isEqualTo(items);
    }
  }

  @ParameterizedTest
  @EnumSource(Syntax.class)
  void aQuotedNameIsReadAsTheNameThatWasQuoted(Syntax syntax) {
    for (int seed = 0; seed < SEEDS; seed++) {
      Generator sql = new Generator(seed, syntax);
      String name = "n" + sql.traps();
      String given = sql.quotedName(name);
      assertThat(accepted(seed, given, () -> SqlText.of("where", "SQL", given, syntax)).unquoted())
          .as("seed %s: %s", seed, given)
          .isEqualTo(name);
    }
  }

  @ParameterizedTest
  @EnumSource(Syntax.class)
  void aPastedQueryIsUnwrappedAndOnlyItsCodeIsReplaced(Syntax syntax) {
    for (int seed = 0; seed < SEEDS; seed++) {
      Generator sql = new Generator(seed, syntax);
      SqlText start =
          join(code(sql.pick("SELECT", "select")), sql.gap(), sql.expression(0), code(" WHERE "));
      SqlText query = join(start, code("$CONDITIONS"));
      if (sql.random.nextBoolean()) {
        SqlText alias = code(sql.pick("", "q", "AS q"));
        query = join(code("("), sql.gap(), query, sql.gap(), code(")"), sql.gap(), alias);
      }
      String given = join(sql.gap(), query, code(sql.pick("", ";")), sql.gap()).text();
      assertThat(accepted(seed, given, () -> SelectText.of("query", given, syntax)))
          .as("seed %s: %s", seed, given)
          .isEqualTo(join(start, code("(1 = 1)")));
    }
  }

  @ParameterizedTest
  @EnumSource(Syntax.class)
  void codeThatEscapesOrWritesIsRefusedWhateverSurroundsIt(Syntax syntax) {
    for (int seed = 0; seed < SEEDS; seed++) {
      Generator sql = new Generator(seed, syntax);
      SqlText harm =
          code(sql.pick("; SELECT", ") OR (", "(", ")", "*/", "FOR UPDATE", "delete\nfrom"));
      String given =
          join(code("SELECT "), sql.expression(0), sql.gap(), harm, sql.gap(), sql.expression(0))
              .text();
      assertThat(catchThrowable(() -> SelectText.of("query", given, syntax)))
          .as("seed %s: %s", seed, given)
          .isInstanceOf(BadOptionException.class);
    }
  }

  @ParameterizedTest
  @EnumSource(Syntax.class)
  void mangledTextIsRefusedOrReadConsistently(Syntax syntax) {
    for (int seed = 0; seed < 3 * SEEDS; seed++) {
      Generator sql = new Generator(seed, syntax);
      StringBuilder text = new StringBuilder("SELECT " + sql.expression(0).text());
      for (int left = 1 + sql.random.nextInt(3); left > 0; left--) {
        int at = sql.random.nextInt(text.length() + 1);
        text.replace(at, at + sql.random.nextInt(3), sql.pick("", " § ", sql.pick(TRAPS)));
      }
      String given = text.toString();
      Throwable thrown =
          catchThrowable(
              () -> {
                SqlText read = SelectText.of("query", given, syntax);
                assertThat(read.code()).hasSameSizeAs(read.text()).doesNotContain(";", "'", "/*");
                assertThat(read.items()).isNotEmpty();
                read.matcher(SqlText.NAME)
                    .results()
                    .forEach(name -> assertThat(read.slice(name, 0).unquoted()).isNotNull());
              });
      if (thrown != null && !(thrown instanceof BadOptionException)) {
        fail("seed " + seed + ": " + given, thrown);
      }
    }
  }

  private static SqlText accepted(int seed, String given, Supplier<SqlText> reading) {
    try {
      return reading.get();
    } catch (RuntimeException e) {
      return fail("seed " + seed + ": " + given, e);
    }
  }

  private static SqlText code(String text) {
    return new SqlText(text, text);
  }

  private static SqlText join(SqlText... parts) {
    StringBuilder text = new StringBuilder();
    StringBuilder code = new StringBuilder();
    for (SqlText part : parts) {
      text.append(part.text());
      code.append(part.code());
    }
    return new SqlText(text.toString(), code.toString());
  }

  /** Writes SQL as each database's manual defines its quotes and comments. */
  private static final class Generator {
    private final Random random;
    private final Syntax syntax;

    Generator(int seed, Syntax syntax) {
      // Neighbouring seeds would begin with the same choices.
      this.random = new Random(new Random(seed).nextLong());
      this.syntax = syntax;
    }

    String pick(String... choices) {
      return choices[random.nextInt(choices.length)];
    }

    String traps() {
      StringBuilder text = new StringBuilder();
      for (int left = random.nextInt(5); left > 0; left--) {
        text.append(pick(TRAPS));
      }
      return text.toString();
    }

    SqlText expression(int depth) {
      return switch (random.nextInt(depth < 3 ? 6 : 3)) {
        case 0 -> code(pick("a", "größe", "t.b", "1.5", "a$a$", "x$$", "b - -1", "a / 2 * 3"));
        case 1 -> masked(literal(), SqlText.QUOTED);
        case 2 -> masked(quotedName("n" + traps()), SqlText.QUOTED);
        case 3 ->
            join(
                code("f("),
                expression(depth + 1),
                code(","),
                gap(),
                expression(depth + 1),
                code(")"));
        default ->
            join(
                expression(depth + 1),
                gap(),
                code(pick("=", "||", "AND")),
                gap(),
                expression(depth + 1));
      };
    }

    String quotedName(String name) {
      if ((syntax == Syntax.BACKSLASHES || syntax == Syntax.MYSQL)
          || (syntax == Syntax.STANDARD && random.nextBoolean())) {
        return "`" + name.replace("`", "``") + "`";
      }
      return (syntax == Syntax.BRACKETS && random.nextBoolean())
          ? "[" + name.replace("]", "]]") + "]"
          : "\"" + name.replace("\"", "\"\"") + "\"";
    }

    private String literal() {
      String value = traps();
      if (syntax == Syntax.BACKSLASHES || syntax == Syntax.MYSQL) {
        return escaped(value, pick("'", "\""));
      } else if (syntax == Syntax.POSTGRES && random.nextBoolean()) {
        String tag = pick("$$", "$a$", "$A$", "$é_1$");
        boolean endsEarly = (value + tag).indexOf(tag) < value.length();
        return (endsEarly || random.nextBoolean())
            ? pick("E", "e") + escaped(value, "'")
            : tag + value + tag;
      }
      return "'" + value.replace("'", "''") + "'";
    }

    private String escaped(String value, String quote) {
      return quote + value.replace("\\", "\\\\").replace(quote, pick("\\", quote) + quote) + quote;
    }

    /** Returns white space, perhaps with a comment in it. */
    SqlText gap() {
      String line =
          ((syntax == Syntax.BACKSLASHES || syntax == Syntax.MYSQL) ? pick("-- ", "#") : "--")
              + traps();
      String lineEnd = syntax == Syntax.POSTGRES ? pick("\n", "\r") : "\n";
      return switch (random.nextInt(4)) {
        case 0 -> join(code(" "), masked(line.replace("\n", ""), " "), code(lineEnd));
        case 1 -> join(code(" "), masked(blockComment(), " "), code(" "));
        default -> code(pick(" ", "\n", "\t", "\r\n"));
      };
    }

    /** Comments nest in PostgreSQL and SQL Server. Elsewhere the first end mark ends them. */
    private String blockComment() {
      boolean nests = syntax == Syntax.POSTGRES || syntax == Syntax.BRACKETS;
      String inner = nests ? (random.nextInt(3) == 0 ? blockComment() : "") : pick("", "/*");
      return "/* %s %s %s */".formatted(traps().replace("/", ""), inner, traps().replace("/", ""));
    }

    private static SqlText masked(String text, String mask) {
      return new SqlText(text, mask.repeat(text.length()));
    }
  }
}
