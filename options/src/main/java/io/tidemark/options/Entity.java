package io.tidemark.options;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A model's description of a table, and the people who are responsible for the table.
 *
 * @param contacts as "Name &lt;address&gt;", by role: businessOwner, dataOwner, itOwner and support
 */
public record Entity(
    @Nullable String module,
    @Nullable String name,
    @Nullable String description,
    Map<String, String> contacts)
    implements Serializable {
  public static final List<String> ROLES =
      List.of("businessOwner", "dataOwner", "itOwner", "support");

  /** Returns a sentence to append to a failure message, or "" if there are no contacts. */
  public String whomToTell() {
    return contacts.isEmpty() ? "" : " Tell " + String.join(", ", namedContacts()) + ".";
  }

  public List<String> lines() {
    String title = Stream.of(module, name).filter(Objects::nonNull).collect(joining(" / "));
    return Stream.concat(Stream.of(title, description), namedContacts().stream())
        .filter(line -> line != null && !line.isEmpty())
        .toList();
  }

  private List<String> namedContacts() {
    return ROLES.stream()
        .filter(contacts::containsKey)
        .map(
            role ->
                "%s (%s)"
                    .formatted(
                        contacts.get(role), role.replace("Owner", " owner").replace("it ", "IT ")))
        .toList();
  }
}
