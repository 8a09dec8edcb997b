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
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Settles the types that depend on what a target already holds. */
final class StoredTypes {
  private final Target target;
  private final @Nullable TableSchema stored;
  private final List<ColumnChanges> fits;
  private final boolean rowsMustStay;
  private final Set<String> converted = new HashSet<>();

  /**
   * Takes the tables that feed the target, and whether its rows stay whatever their write mode is.
   */
  StoredTypes(
      Target target, @Nullable TableSchema stored, List<ColumnChanges> fits, boolean rowsMustStay) {
    this.target = target;
    this.stored = stored;
    this.fits = fits;
    this.rowsMustStay = rowsMustStay;
  }

  /**
   * Gives each number that declares no precision its type.
   *
   * @param extents by label and column, for the tables that have been measured
   */
  void inferNumbers(Map<String, Map<String, NumberExtent>> extents) {
    Map<String, ColumnType> types = new HashMap<>();
    for (ColumnChanges fit : fits) {
      TableSpec spec = fit.spec();
      Map<String, ColumnType> own = new HashMap<>();
      Set<String> provisional = new HashSet<>();
      for (String column : spec.columns().keySet().stream().filter(spec::infersType).toList()) {
        ColumnType type =
            types.computeIfAbsent(column, name -> infer(fit, name, extentOf(name, extents)));
        own.put(column, type);
        if (type.isExactNumber() && !extents.containsKey(spec.table().label())) {
          provisional.add(column);
        }
      }
      fit.setTypes(own, provisional);
    }
  }

  private NumberExtent extentOf(String column, Map<String, Map<String, NumberExtent>> extents) {
    return fits.stream()
        .map(
            fit ->
                extents
                    .getOrDefault(fit.spec().table().label(), Map.of())
                    .getOrDefault(column, NumberExtent.NONE))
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
  private ColumnType infer(ColumnChanges fit, String name, NumberExtent extent) {
    SourceColumn source = fit.spec().table().column(name);
    Column column = storedColumn(fit, name);
    if (column == null
        || !(column.type().isNumber() || column.type().kind() == ColumnType.Kind.TEXT)) {
      ColumnType type = extent.finite() ? extent.widen(requireNonNull(source.firstGuess())) : null;
      if (type == null) {
        fit.note("stored %s as text, because no decimal type holds all its values".formatted(name));
      }
      return requireNonNullElse(type, source.type());
    } else if (!column.type().isExactNumber()) {
      return column.type();
    }
    ColumnType wider = extent.widen(column.type());
    if (wider == null
        || wider.equals(column.type())
        || (keepsRows(fit) && !column.type().list() && firstMisfit(column, wider) != null)) {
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
    for (ColumnChanges fit : fits) {
      for (String name : fit.spec().overridden()) {
        ColumnType wanted = fit.spec().columns().get(name);
        if (wanted == null) {
          continue;
        }
        requireSameInOtherTables(fit, name, wanted);
        Column column = storedColumn(fit, name);
        if (column == null || !keepsRows(fit) || wanted.equals(column.type().widerWith(wanted))) {
          continue;
        }
        if (!rowsMustStay && !fit.keepsPast()) {
          fit.reload();
          continue;
        }
        boolean convertible =
            wanted.isExactNumber()
                && !wanted.list()
                && !column.type().list()
                && (column.type().isExactNumber() || column.type().kind() == ColumnType.Kind.TEXT);
        String misfit = convertible ? firstMisfit(column, wanted) : null;
        if (!convertible || misfit != null) {
          throw new TidemarkException(
              "--columnTypes asks for %s as %s, but %s. Leave the option out, choose another type, or write to a new target with --targetNames."
                  .formatted(
                      name,
                      wanted,
                      misfit != null
                          ? "that cannot hold the stored value "
                              + StringUtils.abbreviate(misfit, 60)
                          : "its stored rows have it as %s, which cannot be converted to that"
                              .formatted(column.type())));
        }
        converted.add(name);
      }
    }
  }

  private void requireSameInOtherTables(ColumnChanges fit, String name, ColumnType wanted) {
    for (ColumnChanges other : fits) {
      ColumnType its = other.spec().columns().getOrDefault(name, wanted);
      if (!wanted.equals(its.widerWith(wanted))) {
        throw new TidemarkException(
            "--columnTypes asks for %s of %s as %s, but %s feeds the same target with %s. Give them one type, as in --columnTypes='%s:%s'."
                .formatted(
                    name,
                    fit.spec().table().label(),
                    wanted,
                    other.spec().table().label(),
                    its,
                    name,
                    wanted));
      }
    }
  }

  /** Returns the source columns whose stored values are to be converted to their new type. */
  Set<String> converted() {
    return converted;
  }

  private boolean keepsRows(ColumnChanges fit) {
    return rowsMustStay || !fit.replaces();
  }

  private @Nullable Column storedColumn(ColumnChanges fit, String name) {
    return stored == null
        ? null
        : stored.columns().stream()
            .filter(
                column ->
                    column.source() != null
                        && name.equals(
                            fit.renames().getOrDefault(column.source(), column.source())))
            .findFirst()
            .orElse(null);
  }

  /** Returns a stored number that an exact type cannot hold, or null if it holds them all. */
  private @Nullable String firstMisfit(Column column, ColumnType wanted) {
    if (wanted.equals(column.type().widerWith(wanted))) {
      return null;
    }
    AtomicReference<String> misfit = new AtomicReference<>();
    try (TableQueries table = target.reader().queries()) {
      String value = "_tidemark_row." + table.quote(column.name());
      String telling =
          column.type().isExactNumber()
              ? "MIN(%1$s), MAX(%1$s)".formatted(value)
                  + (column.type().scale() > wanted.scale()
                      ? ", MAX(CASE WHEN %1$s <> ROUND(%1$s, %2$s) THEN %1$s END)"
                          .formatted(value, wanted.scale())
                      : "")
              : "DISTINCT " + value;
      table.scan(
          "SELECT %s FROM %s _tidemark_row".formatted(telling, table.relation()),
          row ->
              Stream.of(row)
                  .filter(
                      each ->
                          each != null
                              && JavaValues.toStored(each, wanted) instanceof JavaValues.Unfit)
                  .forEach(each -> misfit.compareAndSet(null, JavaValues.text(each))));
    }
    return misfit.get();
  }
}
