package io.tidemark.options.model;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.Entity;
import io.tidemark.options.OptionText;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The entities of a model, with their contacts checked. */
final class Entities {
  private static final Pattern CONTACT = Pattern.compile("(.*?)\\s*<(.*)>");
  private static final Pattern ADDRESS =
      Pattern.compile("[^\\s@<>,;]+@[^\\s@<>,;.]+(\\.[^\\s@<>,;.]+)+");

  private final Section shared;
  private final Map<String, Entity> byName = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  Entities(Section model) {
    this.shared = model.only(Set.of("module", "description", "support")::contains);
    Section all = model.section("entities", null);
    for (String name : all.fields().keySet()) {
      byName.put(name, read(all.section(name, ModelKeys.ENTITY).with("name", name)));
    }
  }

  /** Returns the entity that a step names or describes. The model's top level gives defaults. */
  Entity of(Section step) {
    Node node = step.fields().get("entity");
    if (node == null || node.text() == null) {
      return read(step.section("entity", ModelKeys.ENTITY));
    }
    Entity entity = byName.get(node.text());
    if (entity == null) {
      step.unknown("entity", "entities", node.text(), byName.keySet());
    }
    return entity != null ? entity : read(shared);
  }

  private Entity read(Section own) {
    Section entity = shared.under(own);
    Map<String, String> contacts = new TreeMap<>();
    Entity.ROLES.stream()
        .filter(entity::has)
        .forEach(role -> contacts.put(role, contact(entity, role)));
    return new Entity(
        entity.text("module"), entity.text("name"), entity.text("description"), contacts);
  }

  private static String contact(Section entity, String role) {
    String name;
    String address;
    if (requireNonNull(entity.fields().get(role)).fields() != null) {
      Section contact = entity.section(role, ModelKeys.CONTACT);
      name = contact.text("name");
      address = contact.text("email");
    } else {
      Matcher both = CONTACT.matcher(requireNonNullElse(entity.text(role), ""));
      name = both.matches() ? OptionText.optional(both.group(1)) : entity.text(role);
      address = both.matches() ? both.group(2) : null;
    }
    if (name == null
        || address == null
        || !Stream.of(address.split("\\s*[,;]\\s*", -1)).allMatch(ADDRESS.asMatchPredicate())) {
      entity.wrong(
          role,
          "%s needs a name and an e-mail address such as data@example.com, but has %s and %s."
              .formatted(
                  role,
                  requireNonNullElse(name, "no name"),
                  requireNonNullElse(address, "no address")));
    }
    return name + " <" + address + ">";
  }
}
