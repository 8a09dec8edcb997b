package io.tidemark.transforms.run.plan;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.NumberExtent;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.Target;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Settles the types that depend on what a target already holds. */
final class StoredTypes {
  private final Target target;
  private final @Nullable TableSchema stored;
  private final List<ColumnChanges> tables;
  private final boolean rowsMustStay;
  private final Set<String> converted = new HashSet<>();

  /** Takes the tables that feed the target. With {@code rowsMustStay}, none replaces its rows. */
  StoredTypes(
      Target target,
      @Nullable TableSchema stored,
      List<ColumnChanges> tables,
      boolean rowsMustStay) {
    this.target = target;
    this.stored = stored;
    this.tables = tables;
    this.rowsMustStay = rowsMustStay;
  }

  /**
   * Gives each number that declares no precision its type.
   *
   * @param extents by label and column, for the tables that have been measured
   */
  void inferNumbers(Map<String, Map<String, NumberExtent>> extents) {
    Map<String, ColumnType> types = new HashMap<>();
    for (ColumnChanges table : tables) {
      TableSpec spec = table.spec();
      Map<String, ColumnType> own = new HashMap<>();
      Set<String> provisional = new HashSet<>();
      for (String column : spec.columns().keySet().stream().filter(spec::infersType).toList()) {
        ColumnType type =
            types.computeIfAbsent(column, name -> infer(table, name, extentOf(name, extents)));
        own.put(column, type);
        if (type.isExactNumber() && !extents.containsKey(table.label())) {
          provisional.add(column);
        }
      }
      table.setTypes(own, provisional);
    }
  }

  private NumberExtent extentOf(String column, Map<String, Map<String, NumberExtent>> extents) {
    return tables.stream()
        .map(table -> extents.getOrDefault(table.label(), Map.of()))
        .map(columns -> columns.getOrDefault(column, NumberExtent.NONE))
        .reduce(NumberExtent.NONE, NumberExtent::plus);
  }

  /**
   * Chooses a number's type. The first case that applies decides:
   *
   * <ol>
   *   <li>A new column gets the decimal that holds all its values, or text if there is none.
   *   <li>A column that is stored as text or as a float stays so.
   *   <li>An exact number widens if the new values need that and the stored ones allow it.
   *   <li>Otherwise it keeps its type, and the values that do not fit are invalid.
   * </ol>
   */
  private ColumnType infer(ColumnChanges table, String name, NumberExtent extent) {
    SourceColumn source = table.spec().table().column(name);
    Column column = storedColumn(table, name);
    if (column == null
        || !(column.type().isNumber() || column.type().kind() == ColumnType.Kind.TEXT)) {
      ColumnType type = extent.finite() ? extent.widen(requireNonNull(source.firstGuess())) : null;
      if (type == null) {
        table.note(
            "stored %s as text, because no decimal type holds all its values".formatted(name));
      }
      return requireNonNullElse(type, source.type());
    } else if (!column.type().isExactNumber()) {
      return column.type();
    }
    ColumnType wider = extent.widen(column.type());
    if (wider == null
        || wider.equals(column.type())
        || (keepsRows(table) && !column.type().list() && firstMisfit(column, wider) != null)) {
      return column.type();
    }
    converted.add(name);
    return wider;
  }

  /**
   * Applies {@code --columnTypes} to the stored rows, or fails. The first case that applies
   * decides:
   *
   * <ol>
   *   <li>A type that holds every value of the stored one needs only the usual rewrite.
   *   <li>A table that keeps nothing which its source lacks is loaded again.
   *   <li>Stored numbers, and text that holds numbers, become an exact number if it holds them all.
   * </ol>
   */
  void applyOverrides() {
    for (ColumnChanges table : tables) {
      for (String name : table.spec().overridden()) {
        ColumnType wanted = table.spec().columns().get(name);
        if (wanted == null) {
          continue;
        }
        requireSameInOtherTables(table, name, wanted);
        Column column = storedColumn(table, name);
        if (column == null || !keepsRows(table) || wanted.equals(column.type().widerWith(wanted))) {
          continue;
        }
        if (!rowsMustStay && !table.keepsPast()) {
          table.reload();
          continue;
        }
        boolean convertible =
            wanted.isExactNumber()
                && !wanted.list()
                && !column.type().list()
                && (column.type().isExactNumber() || column.type().kind() == ColumnType.Kind.TEXT);
        String misfit = convertible ? firstMisfit(column, wanted) : null;
        if (!convertible || misfit != null) {
          String reason =
              misfit != null
                  ? "that cannot hold the stored value " + StringUtils.abbreviate(misfit, 60)
                  : "its stored rows have it as %s, which cannot be converted to that"
                      .formatted(column.type());
          throw new TidemarkException(
              "--columnTypes asks for %s as %s, but %s. Leave the option out, choose another type, or write to a new target with --targetNames."
                  .formatted(name, wanted, reason));
        }
        converted.add(name);
      }
    }
  }

  private void requireSameInOtherTables(ColumnChanges table, String name, ColumnType wanted) {
    for (ColumnChanges other : tables) {
      ColumnType theirs = other.spec().columns().getOrDefault(name, wanted);
      if (!wanted.equals(theirs.widerWith(wanted))) {
        throw new TidemarkException(
            "--columnTypes asks for %s of %s as %s, but %s feeds the same target with %s. Give them one type, as in --columnTypes='%s:%s'."
                .formatted(name, table.label(), wanted, other.label(), theirs, name, wanted));
      }
    }
  }

  /** Returns the source columns whose stored values are to be converted to their new type. */
  Set<String> converted() {
    return converted;
  }

  private boolean keepsRows(ColumnChanges table) {
    return rowsMustStay || !table.replaces();
  }

  private @Nullable Column storedColumn(ColumnChanges table, String name) {
    for (Column column : stored == null ? List.<Column>of() : stored.columns()) {
      String source = column.source();
      if (source != null && name.equals(table.renames().getOrDefault(source, source))) {
        return column;
      }
    }
    return null;
  }

  /** Returns a stored number that an exact type cannot hold, or null if it holds them all. */
  private @Nullable String firstMisfit(Column column, ColumnType wanted) {
    if (wanted.equals(column.type().widerWith(wanted))) {
      return null;
    }
    AtomicReference<String> misfit = new AtomicReference<>();
    try (TableQueries queries = target.reader().queries()) {
      String value = "_tidemark_row." + queries.quote(column.name());
      // Of exact numbers, only the extremes and a value with too many decimals can fail to fit.
      boolean exact = column.type().isExactNumber();
      String candidates = exact ? "MIN(%1$s), MAX(%1$s)".formatted(value) : "DISTINCT " + value;
      if (exact && column.type().scale() > wanted.scale()) {
        candidates +=
            ", MAX(CASE WHEN %1$s <> ROUND(%1$s, %2$s) THEN %1$s END)"
                .formatted(value, wanted.scale());
      }
      queries.scan(
          "SELECT %s FROM %s _tidemark_row".formatted(candidates, queries.relation()),
          row -> {
            for (Object each : row) {
              if (each != null && JavaValues.toStored(each, wanted) instanceof JavaValues.Unfit) {
                misfit.compareAndSet(null, JavaValues.text(each));
              }
            }
          });
    }
    return misfit.get();
  }
}
