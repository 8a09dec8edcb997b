package io.tidemark.transforms.sql;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A piece of SQL, with a masked copy in which patterns match neither comments nor quoted text.
 *
 * @param code the masked copy. Each character of a comment is a space, and each quoted character is
 *     {@link #QUOTED}
 */
public record SqlText(String text, String code) {
  public static final String QUOTED = "§";

  /** Matches a name in the code. */
  public static final String NAME = "[\\p{L}\\p{N}_$§]++";

  private static final String PLAIN = "'(?:[^']++|'')*+'|\"(?:[^\"]++|\"\")*+\"";
  private static final String ESCAPED =
      "'(?:[^'\\\\]++|\\\\.)*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|`[^`]*+`";
  private static final int MAX_CHARACTERS = 1 << 20;

  /** How a database marks quotes and comments. */
  public enum Syntax {
    STANDARD(PLAIN + "|`[^`]*+`", "--[^\\n]*", false),
    /** A name may hold a dollar sign, so E'' and dollar quotes cannot start inside a name. */
    POSTGRES(
        PLAIN
            + "|(?<![\\w$\\P{ASCII}])(?:[eE]'(?:[^'\\\\]++|\\\\.|'')*+'"
            + "|(?<tag>\\$(?!\\d)[\\w\\P{ASCII}]*+\\$).*?\\k<tag>)",
        "--[^\\n\\r]*",
        true),
    BACKSLASHES(ESCAPED, "(?:--|#)[^\\n]*", false),
    /** Two dashes start a comment only before white space, so 5--1 is 6. */
    MYSQL(ESCAPED, "(?:--(?![^\\x00-\\x20])|#)[^\\n]*", false),
    BRACKETS(PLAIN + "|\\[(?:[^\\]]++|\\]\\])*+\\]", "--[^\\n]*", true);

    private final Pattern notCode;
    private final Pattern commentMarks;

    Syntax(String quotes, String lineComment, boolean commentsNest) {
      // MySQL and MariaDB run the text of a comment that starts with ! or M!, so that is code.
      String blockStart = commentsNest ? "/\\*" : "/\\*(?![Mm]?!)";
      this.notCode = Pattern.compile("(?s)(" + quotes + ")|" + lineComment + "|" + blockStart);
      this.commentMarks = Pattern.compile(commentsNest ? "\\*/|/\\*" : "\\*/");
    }

    /** Returns the code of a text. A comment that is never closed stays in the code. */
    private String codeOf(String text) {
      StringBuilder code = new StringBuilder(text);
      Matcher found = notCode.matcher(text);
      Matcher mark = commentMarks.matcher(text);
      for (int end = 0; found.find(end); ) {
        end = found.end();
        for (int depth = found.group().equals("/*") ? 1 : 0; depth > 0; end = mark.end()) {
          if (!mark.find(end)) {
            return code.toString();
          }
          depth += mark.group().equals("/*") ? 1 : -1;
        }
        char mask = found.group(1) == null ? ' ' : QUOTED.charAt(0);
        for (int i = found.start(); i < end; i++) {
          code.setCharAt(i, mask);
        }
      }
      return code.toString();
    }
  }

  /**
   * Reads an option's value, without the semicolons and comments around it. Unbalanced text is
   * refused, because it could escape the parentheses of a range's filter or start a new statement.
   *
   * @param what what the option must be, such as "one SQL condition"
   */
  public static SqlText of(String option, String what, String given, Syntax syntax) {
    if (given.length() > MAX_CHARACTERS) {
      throw new BadOptionException(
          "--%s is longer than %s characters.".formatted(option, MAX_CHARACTERS));
    }
    SqlText sql = new SqlText(given, syntax.codeOf(given)).stripped(0, given.length());
    if (sql.outermost() == null || sql.has("[;'\"`]|/\\*|\\*/")) {
      throw new BadOptionException(
          "--%s must be %s, with its quotes and parentheses closed and no semicolon: %s"
              .formatted(option, what, given));
    }
    return sql;
  }

  /** Returns a part of the text, without the white space, comments and semicolons around it. */
  private SqlText stripped(int start, int end) {
    int from = start;
    int to = end;
    while (from < to && isPadding(code.charAt(from))) {
      from++;
    }
    while (from < to && isPadding(code.charAt(to - 1))) {
      to--;
    }
    return new SqlText(text.substring(from, to), code.substring(from, to));
  }

  private static boolean isPadding(char c) {
    return Character.isWhitespace(c) || c == ';' || c == '\uFEFF';
  }

  /** Returns the code with everything inside brackets blanked, or null if they are unbalanced. */
  private @Nullable String outermost() {
    char[] outer = code.toCharArray();
    int depth = 0;
    for (int i = 0; i < outer.length && depth >= 0; i++) {
      char c = outer[i];
      depth -= (c == ')' || c == ']') ? 1 : 0;
      outer[i] = depth > 0 ? ' ' : c;
      depth += (c == '(' || c == '[') ? 1 : 0;
    }
    return depth == 0 ? new String(outer) : null;
  }

  /** Returns a case-insensitive matcher of the code. */
  public Matcher matcher(String regex) {
    return Pattern.compile("(?is)" + regex).matcher(code);
  }

  /** Returns a case-insensitive matcher of the code that is outside all brackets. */
  public Matcher outerMatcher(String regex) {
    return Pattern.compile("(?is)" + regex).matcher(requireNonNull(outermost()));
  }

  public boolean has(String regex) {
    return matcher(regex).find();
  }

  /** Returns the part of this text that a group of the match covers. */
  public SqlText slice(MatchResult match, int group) {
    return stripped(match.start(group), match.end(group));
  }

  /** Replaces each match in the code. The replacement must hold no quotes or comments. */
  public SqlText replace(String regex, Supplier<String> replacement) {
    StringBuilder newText = new StringBuilder();
    StringBuilder newCode = new StringBuilder();
    int copied = 0;
    for (Matcher found = matcher(regex); found.find(); copied = found.end()) {
      String put = replacement.get();
      newText.append(text, copied, found.start()).append(put);
      newCode.append(code, copied, found.start()).append(put);
    }
    String whole = newText + text.substring(copied);
    return new SqlText(whole, newCode + code.substring(copied)).stripped(0, whole.length());
  }

  /** Splits a list at its outermost commas. */
  public List<SqlText> items() {
    return outerMatcher("[^,]+")
        .results()
        .map(item -> slice(item, 0))
        .filter(item -> !item.text.isEmpty())
        .toList();
  }

  /** Returns the name that this text is, without its quotes. */
  public String unquoted() {
    if (!code.startsWith(QUOTED) || text.startsWith(QUOTED)) {
      return text;
    }
    String quote = text.substring(text.length() - 1);
    return text.substring(1, text.length() - 1).replace(quote + quote, quote);
  }
}
