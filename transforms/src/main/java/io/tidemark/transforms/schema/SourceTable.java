package io.tidemark.transforms.schema;

import io.tidemark.options.BadOptionException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table or view as the source's catalogue describes it.
 *
 * @param label its name in reports and stored state
 * @param named whether the user named it, rather than a pattern
 * @param identity changes when the table is replaced by another of the same name
 * @param writtenElsewhere whether rows are stamped by transactions that the source cannot list: on
 *     another server, or before a refresh
 * @param key the catalogue's best key, in index order; empty if there is none
 * @param uniqueKeys every set of columns that the catalogue declares unique
 * @param facts what stored values depend on besides their rows, such as enum labels
 * @param parts what is read: the table itself, or its partitions and children
 * @param changesUnseen why rows may change with no write to this table, or null
 * @param query null unless it is a user's query
 */
public record SourceTable(
    String schema,
    String name,
    String label,
    String defaultTarget,
    boolean named,
    String identity,
    Writes writes,
    boolean writtenElsewhere,
    List<SourceColumn> columns,
    List<String> key,
    List<List<String>> uniqueKeys,
    List<String> facts,
    List<Part> parts,
    @Nullable String changesUnseen,
    @Nullable String comment,
    @Nullable Query query,
    Assurances assurances)
    implements Serializable {

  /** Describes a table with the usual assurances. */
  public SourceTable(
      String schema,
      String name,
      String label,
      String defaultTarget,
      boolean named,
      String identity,
      Writes writes,
      boolean writtenElsewhere,
      List<SourceColumn> columns,
      List<String> key,
      List<List<String>> uniqueKeys,
      List<String> facts,
      List<Part> parts,
      @Nullable String changesUnseen,
      @Nullable String comment,
      @Nullable Query query) {
    this(
        schema,
        name,
        label,
        defaultTarget,
        named,
        identity,
        writes,
        writtenElsewhere,
        columns,
        key,
        uniqueKeys,
        facts,
        parts,
        changesUnseen,
        comment,
        query,
        new Assurances(true, null, null));
  }

  /**
   * What a copy can be relied on for, and checked by.
   *
   * @param inSnapshot false if some rows lie on other servers, which a snapshot of this one does
   *     not reach
   * @param plain the table under its plain name, or null if only its parts can be asked
   * @param removals null if the source keeps no such counter
   */
  public record Assurances(boolean inSnapshot, @Nullable Part plain, @Nullable Removals removals)
      implements Serializable {}

  /**
   * What a query's text says about it.
   *
   * @param repeatable whether each range would see the same rows
   * @param key that of the one table that it reads, if it shows it. It serves only to cut ranges
   * @param numbering the column that numbers the rows outside the query, or null
   */
  public record Query(boolean repeatable, List<String> key, @Nullable String numbering)
      implements Serializable {}

  /** What the source can tell about writes to a table. */
  public enum Writes {
    /** Each row says which transaction wrote it. */
    PER_ROW,
    /** Rows would say so, but this role or this table's storage does not allow it. */
    PER_ROW_DENIED,
    /** Rows do not say, as in a view. */
    UNKNOWN,
    /** It keeps a counter of its own, and gives only what is new since. */
    COUNTED
  }

  /**
   * A piece that is cut into ranges on its own.
   *
   * @param members the ids of the partitions or tables in it
   * @param from a FROM clause that names it
   * @param condition narrows that clause to this part, or null
   * @param stillNamed a condition that holds while the clause names what it did when planned
   * @param storage changes when its rows move to other pages; null if it has no pages
   * @param rows an estimate, like bytes and pages
   */
  public record Part(
      List<String> members,
      String from,
      @Nullable String condition,
      String stillNamed,
      @Nullable String storage,
      long bytes,
      long pages,
      long rows)
      implements Serializable {
    public static final long UNKNOWN = -1;

    private Part withoutSizes() {
      return new Part(members, from, condition, stillNamed, storage, 0, 0, 0);
    }

    /** Returns the only part of something that has no pages. */
    public static Part of(String from, long rows, long bytes) {
      return new Part(List.of(), from, null, "true", null, bytes, 0, rows);
    }
  }

  /** Returns the schema and the name, for matching against what users type. */
  public List<String> path() {
    return List.of(schema, name);
  }

  /** Returns the FROM clause of the first part. Only PostgreSQL's tables have further parts. */
  public String from() {
    return parts.get(0).from();
  }

  /**
   * Returns parts that hold all rows, and rely on as little as possible besides the table's name.
   */
  public List<Part> plainParts() {
    return assurances.plain() == null ? parts : List.of(assurances.plain());
  }

  /** Returns the ids of every partition or table that is read. */
  public List<String> members() {
    return parts.stream().flatMap(part -> part.members().stream()).toList();
  }

  public SourceColumn column(String columnName) {
    return columns.stream()
        .filter(column -> column.name().equals(columnName))
        .findFirst()
        .orElseThrow();
  }

  /** Returns the named columns if ranges can be cut on all of them, and otherwise none. */
  public List<SourceColumn> orderable(List<String> names) {
    List<SourceColumn> named = names.stream().map(this::column).toList();
    return named.stream().allMatch(column -> column.orderable() && column.readable())
        ? named
        : List.of();
  }

  /**
   * Returns it with more columns and facts, and perhaps a reason why its rows may change unseen.
   */
  public SourceTable plus(
      List<SourceColumn> added, List<String> moreFacts, @Nullable String unseen) {
    List<SourceColumn> all = new ArrayList<>(columns);
    for (SourceColumn column : added) {
      if (all.stream().anyMatch(other -> other.name().equals(column.name()))) {
        throw new BadOptionException(
            "%s already has a column %s. Give the added one another name."
                .formatted(label, column.name()));
      }
      all.add(column);
    }
    return new SourceTable(
        schema,
        name,
        label,
        defaultTarget,
        named,
        identity,
        writes,
        writtenElsewhere,
        all,
        key,
        uniqueKeys,
        Stream.concat(facts.stream(), moreFacts.stream()).toList(),
        parts,
        unseen != null ? unseen : changesUnseen,
        comment,
        query,
        assurances);
  }

  /** Returns it under another identity. */
  public SourceTable with(String newIdentity) {
    return with(newIdentity, writtenElsewhere, assurances);
  }

  /** Returns it with what is known of the tables below it. */
  public SourceTable with(boolean elsewhere, Assurances newAssurances) {
    return with(identity, elsewhere, newAssurances);
  }

  private SourceTable with(String newIdentity, boolean elsewhere, Assurances newAssurances) {
    return new SourceTable(
        schema,
        name,
        label,
        defaultTarget,
        named,
        newIdentity,
        writes,
        elsewhere,
        columns,
        key,
        uniqueKeys,
        facts,
        parts,
        changesUnseen,
        comment,
        query,
        newAssurances);
  }

  /** Whether nothing but sizes differs. */
  public boolean hasSameShape(SourceTable other) {
    return label.equals(other.label)
        && identity.equals(other.identity)
        && columns.equals(other.columns)
        && key.equals(other.key)
        && facts.equals(other.facts)
        && uniqueKeys.equals(other.uniqueKeys)
        && writes == other.writes
        && Objects.equals(changesUnseen, other.changesUnseen)
        && parts.stream()
            .map(Part::withoutSizes)
            .toList()
            .equals(other.parts.stream().map(Part::withoutSizes).toList());
  }
}
