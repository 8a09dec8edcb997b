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
 * @param writtenElsewhere whether last-updated values are set by transactions that the source
 *     cannot list: on another server, or before a refresh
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
  /** A scan of less than this ends before a second connection has started. */
  public static final long LARGE_BYTES = 128L << 20;

  /**
   * What a copy of the table can rely on, and how the copy can be checked.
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
   * @param key the key of the one table that the query reads, if the query selects it. It serves
   *     only to split the query into ranges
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
   * A piece of a table that is split into ranges on its own.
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

  /** Whether a scan takes long enough for other work to be done beside it. */
  public boolean isLarge() {
    return parts.stream().mapToLong(Part::bytes).sum() >= LARGE_BYTES;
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

  /** Returns the named columns if all of them can be bounds of a range, and otherwise none. */
  public List<SourceColumn> orderable(List<String> names) {
    List<SourceColumn> named = names.stream().map(this::column).toList();
    return named.stream().allMatch(column -> column.orderable() && column.readable())
        ? named
        : List.of();
  }

  /**
   * Returns this table with more columns and facts, and perhaps a reason why its rows may change
   * with no write.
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
    return toBuilder()
        .columns(all)
        .facts(Stream.concat(facts.stream(), moreFacts.stream()).toList())
        .changesUnseen(unseen != null ? unseen : changesUnseen)
        .build();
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

  /** Returns a builder that starts from this table. */
  public Builder toBuilder() {
    return new Builder(schema, name, label, defaultTarget)
        .named(named)
        .identity(identity)
        .writes(writes)
        .writtenElsewhere(writtenElsewhere)
        .columns(columns)
        .keys(key, uniqueKeys)
        .facts(facts)
        .parts(parts)
        .changesUnseen(changesUnseen)
        .comment(comment)
        .query(query)
        .assurances(assurances);
  }

  /**
   * Builds a table. By default the user named it, and it has no key, one empty part and no known
   * writes.
   */
  public static final class Builder {
    private final String schema;
    private final String name;
    private final String label;
    private final String defaultTarget;
    private boolean named = true;
    private String identity = "";
    private Writes writes = Writes.UNKNOWN;
    private boolean writtenElsewhere;
    private List<SourceColumn> columns = List.of();
    private List<String> key = List.of();
    private List<List<String>> uniqueKeys = List.of();
    private List<String> facts = List.of();
    private List<Part> parts = List.of(Part.of("", 0, 0));
    private @Nullable String changesUnseen;
    private @Nullable String comment;
    private @Nullable Query query;
    private Assurances assurances = new Assurances(/* inSnapshot= */ true, null, null);

    public Builder(String schema, String name, String label, String defaultTarget) {
      this.schema = schema;
      this.name = name;
      this.label = label;
      this.defaultTarget = defaultTarget;
    }

    public Builder named(boolean named) {
      this.named = named;
      return this;
    }

    public Builder identity(String identity) {
      this.identity = identity;
      return this;
    }

    public Builder writes(Writes writes) {
      this.writes = writes;
      return this;
    }

    public Builder writtenElsewhere(boolean writtenElsewhere) {
      this.writtenElsewhere = writtenElsewhere;
      return this;
    }

    public Builder columns(List<SourceColumn> columns) {
      this.columns = columns;
      return this;
    }

    public Builder keys(List<String> key, List<List<String>> uniqueKeys) {
      this.key = key;
      this.uniqueKeys = uniqueKeys;
      return this;
    }

    public Builder facts(List<String> facts) {
      this.facts = facts;
      return this;
    }

    public Builder parts(List<Part> parts) {
      this.parts = parts;
      return this;
    }

    public Builder changesUnseen(@Nullable String changesUnseen) {
      this.changesUnseen = changesUnseen;
      return this;
    }

    public Builder comment(@Nullable String comment) {
      this.comment = comment;
      return this;
    }

    public Builder query(@Nullable Query query) {
      this.query = query;
      return this;
    }

    public Builder assurances(Assurances assurances) {
      this.assurances = assurances;
      return this;
    }

    public SourceTable build() {
      return new SourceTable(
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
          assurances);
    }
  }
}
