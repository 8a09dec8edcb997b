package io.tidemark.transforms.sink.iceberg;

import io.tidemark.options.Entity;
import io.tidemark.transforms.sink.SourceState;
import java.util.Map;
import java.util.TreeMap;

/**
 * A model's description of a table and its contacts, as table properties that other engines show.
 */
final class EntityProperties {
  static final String COMMENT = "comment";

  private EntityProperties() {}

  static Map<String, String> of(Map<String, SourceState> sources) {
    Map<String, String> properties = new TreeMap<>();
    for (SourceState source : sources.values()) {
      Entity entity = source.entity();
      if (entity == null) {
        continue;
      }
      if (entity.description() != null) {
        properties.put(COMMENT, entity.description());
      }
      entity
          .contacts()
          .forEach(
              (role, contact) ->
                  properties.put(role.equals("dataOwner") ? "owner" : "tidemark." + role, contact));
    }
    return properties;
  }
}
