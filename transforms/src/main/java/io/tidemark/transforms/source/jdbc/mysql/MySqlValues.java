package io.tidemark.transforms.source.jdbc.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.source.RowCollector;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Decodes values from the bytes that MySQL and MariaDB send. */
final class MySqlValues {
  /** In UTF-8, the first byte of the characters from U+D000 to U+DFFF. */
  private static final byte NEAR_SURROGATES = (byte) 0xED;

  /** A byte that UTF-8 never has, which a query sends in place of text that it cannot convert. */
  private static final byte NO_CHARACTER = (byte) 0xFF;

  static final String NO_CHARACTER_SQL = "X'%02X'".formatted(NO_CHARACTER);

  private MySqlValues() {}

  /**
   * The server sends each half of a surrogate pair in ucs2 or utf8mb3 as a character of its own,
   * which UTF-8 does not allow.
   */
  static @Nullable Object text(byte @Nullable [] bytes) {
    if (bytes == null) {
      return null;
    } else if (bytes.length == 1 && bytes[0] == NO_CHARACTER) {
      return new JavaValues.Unfit(
          "a code that its character set leaves undefined (not valid UTF-8)");
    }
    for (int i = 0; i < bytes.length; i++) {
      if (bytes[i] == NEAR_SURROGATES && isSurrogate(bytes, i)) {
        return withPairsJoined(bytes);
      }
    }
    return new JavaValues.Utf8(bytes);
  }

  private static boolean isSurrogate(byte[] bytes, int at) {
    return at + 2 < bytes.length && bytes[at] == NEAR_SURROGATES && (bytes[at + 1] & 0x20) != 0;
  }

  private static Object withPairsJoined(byte[] bytes) {
    StringBuilder text = new StringBuilder();
    int start = 0;
    for (int i = 0; i < bytes.length; i++) {
      if (isSurrogate(bytes, i)) {
        text.append(new String(bytes, start, i - start, UTF_8))
            .append((char) (0xD000 | (bytes[i + 1] & 0x3F) << 6 | (bytes[i + 2] & 0x3F)));
        start = i + 3;
      }
    }
    text.append(new String(bytes, start, bytes.length - start, UTF_8));
    return UTF_8.newEncoder().canEncode(text)
        ? text.toString()
        : new JavaValues.Unfit("half of a surrogate pair (not valid UTF-8)");
  }

  /** No document is empty: that is what MySQL sends in place of one that is too long. */
  static @Nullable Object json(@Nullable String text) {
    return (text != null && text.isEmpty())
        ? new JavaValues.Unfit(
            "a JSON document over the server's max_allowed_packet (raise that to copy it)")
        : text;
  }

  /** Returns a vector's floats as a list, or as that list's text. */
  static @Nullable Object vector(byte @Nullable [] bytes, ColumnType wanted) {
    if (bytes == null) {
      return null;
    }
    FloatBuffer floats = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
    List<Float> list = IntStream.range(0, floats.limit()).mapToObj(floats::get).toList();
    return wanted.list() ? list : list.toString();
  }

  /** Parses the server's 2025-01-31[ 23:59:59[.ffffff]]. */
  static @Nullable Object time(byte @Nullable [] text) {
    if (text == null) {
      return null;
    }
    int year = digits(text, 0, 4);
    int month = digits(text, 5, 2);
    int day = digits(text, 8, 2);
    try {
      LocalDate date = LocalDate.of(year, month, day);
      return text.length <= 10
          ? date
          : date.atTime(
              digits(text, 11, 2), digits(text, 14, 2), digits(text, 17, 2), digits(text, 20, 9));
    } catch (DateTimeException e) {
      String value = new String(text, UTF_8);
      return value.matches("[0 :.-]*")
          ? RowCollector.ZERO_DATE
          : new JavaValues.Unfit("the date " + value);
    }
  }

  /** Digits beyond the end count as zeros. */
  private static int digits(byte[] text, int start, int count) {
    int number = 0;
    for (int i = start; i < start + count; i++) {
      number = number * 10 + (i < text.length ? text[i] - '0' : 0);
    }
    return number;
  }
}
