package io.tidemark.options.model;

import io.tidemark.options.BadOptionException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/** Reads a model's YAML into nodes. */
final class YamlFile {
  static final int MAX_DEPTH = 20;
  private static final int MAX_NODES = 200_000;

  /** Replaces the library's messages, which quote the text and so could show a password. */
  private static final String NOT_YAML =
      "this is not YAML. Indent with spaces, close all quotes and brackets, and put text in quotes"
          + " if it starts with one of *!&%@ or holds ': '.";

  private final Mistakes mistakes;
  private int nodes;

  private YamlFile(Mistakes mistakes) {
    this.mistakes = mistakes;
  }

  static Node read(String text, Mistakes mistakes) {
    // The library fails on an emoji that straddles the end of its buffer, so the buffer holds all.
    LoadSettings settings = LoadSettings.builder().setBufferSize(text.length() + 1).build();
    try {
      // The library builds its tree by recursion, so the depth is checked before it does.
      int depth = 0;
      for (Event event : new Parse(settings).parseString(text)) {
        depth += event instanceof CollectionStartEvent ? 1 : 0;
        depth -= event instanceof CollectionEndEvent ? 1 : 0;
        requireSmall(depth, 0);
      }
      return new Compose(settings)
          .composeString(text)
          .map(root -> new YamlFile(mistakes).convert(root, line(root.getStartMark()), 0))
          .orElse(Node.mapping(1, Map.of()));
    } catch (MarkedYamlEngineException e) {
      throw mistakes.fatal(line(e.getProblemMark()), NOT_YAML);
    } catch (YamlEngineException | IllegalArgumentException e) {
      // The library throws the latter for an escape sequence beyond the range of Unicode.
      throw mistakes.fatal(1, NOT_YAML);
    } catch (BadOptionException e) {
      throw mistakes.fatal(1, String.valueOf(e.getMessage()));
    }
  }

  private static void requireSmall(int depth, int nodes) {
    if (depth > MAX_DEPTH || nodes > MAX_NODES) {
      throw new BadOptionException(
          "a model may nest %s levels deep and hold %s values, aliases included."
              .formatted(MAX_DEPTH, MAX_NODES));
    }
  }

  private static int line(Optional<Mark> mark) {
    return mark.map(Mark::getLine).orElse(0) + 1;
  }

  private Node convert(org.snakeyaml.engine.v2.nodes.Node node, int line, int depth) {
    requireSmall(depth, ++nodes);
    if (node instanceof ScalarNode scalar) {
      return Node.text(
          line, (scalar.isPlain() && scalar.getValue().matches("~|null")) ? "" : scalar.getValue());
    } else if (node instanceof SequenceNode sequence) {
      return Node.list(
          line,
          sequence.getValue().stream()
              .map(item -> convert(item, line(item.getStartMark()), depth + 1))
              .toList());
    }
    Map<String, Node> fields = new LinkedHashMap<>();
    for (NodeTuple field : ((MappingNode) node).getValue()) {
      String key =
          field.getKeyNode() instanceof ScalarNode scalar ? scalar.getValue() : "such name";
      int keyLine = line(field.getKeyNode().getStartMark());
      if (fields.put(key, convert(field.getValueNode(), keyLine, depth + 1)) != null) {
        mistakes.add(keyLine, key + " is given twice. Keep one, or start a new step with a dash.");
      }
    }
    return Node.mapping(line, fields);
  }
}
