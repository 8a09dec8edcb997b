package io.tidemark.transforms.sink.bigquery.client;

import com.google.api.client.util.Data;
import com.google.api.services.bigquery.model.TableFieldSchema;
import com.google.api.services.bigquery.model.TableRow;
import io.tidemark.transforms.batch.BatchBuilder;
import io.tidemark.transforms.schema.EpochTime;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns the text of a result's cells into the values that {@link BatchBuilder} takes. */
final class Cells {
  private Cells() {}

  static @Nullable Object[] of(TableRow row, List<TableFieldSchema> fields) {
    @Nullable Object[] values = new Object[fields.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = value(row.getF().get(i).getV(), BigQuerySchema.typeName(fields.get(i)));
    }
    return values;
  }

  private static @Nullable Object value(@Nullable Object cell, String type) {
    if (cell == null || Data.isNull(cell)) {
      return null;
    } else if (cell instanceof List<?> elements) {
      return elements.stream()
          .map(element -> value(((Map<?, ?>) element).get("v"), type))
          .toArray();
    }
    String text = cell.toString();
    return switch (type) {
      case "BOOL" -> Boolean.valueOf(text);
      case "INT64", "TIMESTAMP" -> Long.valueOf(text);
      case "FLOAT64" -> Double.valueOf(text.replaceFirst("(?i)inf$", "Infinity"));
      case "NUMERIC", "BIGNUMERIC" -> new BigDecimal(text);
      case "BYTES" -> Base64.getDecoder().decode(text);
      case "DATE" -> Long.valueOf(LocalDate.parse(text).toEpochDay());
      case "DATETIME" ->
          Long.valueOf(EpochTime.micros(LocalDateTime.parse(text).toInstant(ZoneOffset.UTC)));
      case "TIME" -> Long.valueOf(LocalTime.parse(text).toNanoOfDay() / 1000);
      default -> text;
    };
  }
}
