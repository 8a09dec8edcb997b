package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Map;
import java.util.Optional;

/** For drivers that give java.time's classes, as JDBC 4.2 has it. */
public final class ZonelessGetters {
  private ZonelessGetters() {}

  /** Returns the getter of a date or time. */
  public static Optional<JdbcDialect.Getter> of(SourceColumn column) {
    return Optional.ofNullable(
            Map.<ColumnType.Kind, Class<?>>of(
                    ColumnType.Kind.DATE,
                    LocalDate.class,
                    ColumnType.Kind.TIMESTAMP,
                    LocalDateTime.class,
                    ColumnType.Kind.TIMESTAMPTZ,
                    OffsetDateTime.class)
                .get(column.type().kind()))
        .map(type -> (row, index) -> row.getObject(index, type));
  }
}
