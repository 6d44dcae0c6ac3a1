// Checks of what callers give, for Downcity's own packages. This loads nothing from Node.
export { type JsonLimits, parse_json } from "./json.ts";
export {
  check_function,
  check_optional_text,
  invalid_option,
  is_object,
  limit_options,
  number_option,
  refuse_unknown,
  text_option,
} from "./options.ts";
