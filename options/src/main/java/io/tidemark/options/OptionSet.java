package io.tidemark.options;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/** Options by name, as a command line and a model give them. */
public final class OptionSet {
  private OptionSet() {}

  /** Returns the getters of an options interface by option name, without Beam's own options. */
  public static Map<String, Method> declaredBy(Class<?> options) {
    Map<String, Method> getters = new TreeMap<>();
    for (Method method : options.getMethods()) {
      if (method.getName().startsWith("get")
          && method.getDeclaringClass().getPackage().equals(OptionSet.class.getPackage())) {
        getters.put(
            Character.toLowerCase(method.getName().charAt(3)) + method.getName().substring(4),
            method);
      }
    }
    return getters;
  }

  /** Returns a value in the form that its type takes, or fails without quoting it. */
  public static String checked(String name, String value, Class<?> type) {
    if (type == Boolean.class && !value.matches("(?i)true|false")) {
      throw new BadOptionException("--%s must be true or false.".formatted(name));
    } else if (Number.class.isAssignableFrom(type)
        && !value.matches(type == Long.class ? "-?(0|[1-9]\\d{0,17})" : "-?(0|[1-9]\\d{0,8})")) {
      throw new BadOptionException("--%s must be a whole number, in digits alone.".formatted(name));
    }
    return type == Boolean.class ? value.toLowerCase(Locale.ROOT) : value;
  }

  /** Returns new options with the given values. */
  public static <T extends PipelineOptions> T build(Class<T> type, Map<String, String> values) {
    T options = PipelineOptionsFactory.as(type);
    Map<String, Method> getters = declaredBy(type);
    values.forEach(
        (name, given) -> {
          Method getter = requireNonNull(getters.get(name), name);
          Class<?> kind = getter.getReturnType();
          String text = checked(name, given, kind);
          Object value =
              kind == Boolean.class
                  ? Boolean.valueOf(text)
                  : kind == Integer.class
                      ? (Object) Integer.valueOf(text)
                      : kind == Long.class ? (Object) Long.valueOf(text) : text;
          try {
            type.getMethod("s" + getter.getName().substring(1), kind).invoke(options, value);
          } catch (ReflectiveOperationException e) {
            throw new LinkageError(name, e);
          }
        });
    return options;
  }

  /** Returns the values of the options that the interface declares and that are set. */
  public static <T extends PipelineOptions> Map<String, String> valuesOf(T options, Class<T> type) {
    Map<String, String> values = new TreeMap<>();
    declaredBy(type)
        .forEach(
            (name, getter) -> {
              try {
                Optional.ofNullable(getter.invoke(options))
                    .ifPresent(value -> values.put(name, value.toString()));
              } catch (ReflectiveOperationException e) {
                throw new LinkageError(name, e);
              }
            });
    return values;
  }
}
