// Runs inside users' JVMs, so it must compile with --release 17.
package mrsim.verify;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** The JSON that mrsim writes and reads. A user's class path need not hold a library for it. */
final class Json {
  private final String text;
  private int position;

  private Json(String text) {
    this.text = text;
  }

  /** Reads a request, which has no white space between its tokens and only whole numbers. */
  static Map<?, ?> read(String line) {
    return (Map<?, ?>) new Json(line).readValue();
  }

  /** An object from keys and values in turn. */
  static Map<String, Object> object(Object... pairs) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      object.put((String) pairs[i], pairs[i + 1]);
    }
    return object;
  }

  /** Whatever is no JSON value is written as its text, such as an id, an enum or NaN. */
  static String write(Object value) {
    if (value instanceof Map) {
      StringJoiner out = new StringJoiner(",", "{", "}");
      ((Map<?, ?>) value).forEach((key, item) -> out.add(write(key) + ":" + write(item)));
      return out.toString();
    }
    if (value instanceof Collection) {
      StringJoiner out = new StringJoiner(",", "[", "]");
      ((Collection<?>) value).forEach(item -> out.add(write(item)));
      return out.toString();
    }
    boolean isNumber = value instanceof Number && Double.isFinite(((Number) value).doubleValue());
    if (value == null || value instanceof Boolean || isNumber) {
      return String.valueOf(value);
    }
    StringBuilder out = new StringBuilder("\"");
    for (char c : value.toString().toCharArray()) {
      out.append(c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
    }
    return out.append('"').toString();
  }

  private boolean consume(String token) {
    boolean found = text.startsWith(token, position);
    position += found ? token.length() : 0;
    return found;
  }

  private Object readValue() {
    if (consume("{")) {
      Map<Object, Object> object = new LinkedHashMap<>();
      for (; !consume("}"); consume(",")) {
        Object key = readValue();
        consume(":");
        object.put(key, readValue());
      }
      return object;
    }
    if (consume("[")) {
      List<Object> list = new ArrayList<>();
      for (; !consume("]"); consume(",")) {
        list.add(readValue());
      }
      return list;
    }
    if (consume("\"")) {
      return readRestOfString();
    }
    for (Boolean word : new Boolean[] {true, false, null}) {
      if (consume(String.valueOf(word))) {
        return word;
      }
    }
    int start = position++;
    while (Character.isDigit(text.charAt(position))) {
      position++;
    }
    return Long.valueOf(text.substring(start, position));
  }

  private String readRestOfString() {
    StringBuilder out = new StringBuilder();
    while (!consume("\"")) {
      if (consume("\\u")) {
        out.append((char) Integer.parseInt(text.substring(position, position += 4), 16));
      } else if (consume("\\")) {
        out.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(position++))));
      } else {
        out.append(text.charAt(position++));
      }
    }
    return out.toString();
  }
}
