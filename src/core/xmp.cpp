#include "core/xmp.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

namespace pixrush {
namespace {

// These limits bound the memory, the depth of recursion, and pugixml's linear search for an
// attribute. Lightroom writes a few hundred attributes, and Photoshop up to 100,000 items of
// history.
constexpr std::ptrdiff_t kMaxXmpNodes = 1'000'000;
constexpr int kMaxXmpDepth = 64;
constexpr std::ptrdiff_t kMaxXmpAttributes = 4096;

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

bool declares_namespace(pugi::xml_attribute attribute) {
  return std::string_view(attribute.name()).starts_with("xmlns");
}

struct SizeCheck : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    return depth() < kMaxXmpDepth &&
           std::distance(node.attributes_begin(), node.attributes_end()) <= kMaxXmpAttributes;
  }
};

std::string text_of_node(pugi::xml_node node) {
  std::ostringstream text;
  node.print(text, "", pugi::format_raw, pugi::encoding_utf8);
  return std::move(text).str();
}

}  // namespace

std::string_view XmpProperty::name() const {
  return attribute_.empty() ? element_.name() : attribute_.name();
}

std::string_view XmpProperty::local_name() const { return without_prefix(name()); }

std::string_view XmpProperty::value() const {
  return attribute_.empty() ? element_.child_value() : attribute_.value();
}

std::vector<XmpProperty> XmpProperty::parts() const {
  std::vector<XmpProperty> parts;
  if (!attribute_.empty()) {
    return parts;
  }
  for (const pugi::xml_attribute attribute : element_.attributes()) {
    const std::string_view name = without_prefix(attribute.name());
    if (!declares_namespace(attribute) && name != "about" && name != "lang") {
      parts.emplace_back(element_, attribute);
    }
  }
  for (const pugi::xml_node child : element_.children()) {
    if (child.type() == pugi::node_element) {
      parts.emplace_back(child);
    }
  }
  return parts;
}

size_t XmpProperty::serialized_bytes() const {
  if (attribute_.empty()) {
    return text_of_node(element_).size();
  }
  // Only an element can be printed, and printing tells how long the escaped value is.
  pugi::xml_document scratch;
  scratch.append_child("a").append_copy(attribute_);
  return text_of_node(scratch).size() - std::string_view("<a/>").size();
}

void XmpProperty::set_value(const std::string& value) {
  if (attribute_.empty()) {
    element_.text().set(value.c_str());
  } else {
    attribute_.set_value(value.c_str());
  }
}

void XmpProperty::remove() {
  if (attribute_.empty()) {
    element_.parent().remove_child(element_);
  } else {
    element_.remove_attribute(attribute_);
  }
}

std::optional<XmpDocument> XmpDocument::parse(std::string_view packet) {
  constexpr unsigned kParseOptions =
      pugi::parse_cdata | pugi::parse_escapes | pugi::parse_pi | pugi::parse_ws_pcdata_single;
  if (std::ranges::count(packet, '<') + std::ranges::count(packet, '=') > kMaxXmpNodes) {
    return std::nullopt;
  }
  XmpDocument document;
  SizeCheck check;
  const pugi::xml_parse_result result =
      document.xml_.load_buffer(packet.data(), packet.size(), kParseOptions, pugi::encoding_utf8);
  if (result.status != pugi::status_ok || !document.xml_.traverse(check)) {
    return std::nullopt;
  }
  return document;
}

pugi::xml_node XmpDocument::rdf() const {
  return xml_.find_node([](pugi::xml_node node) { return without_prefix(node.name()) == "RDF"; });
}

std::vector<XmpProperty> XmpDocument::properties() const {
  const pugi::xml_node parent = rdf();
  if (parent.empty()) {
    return XmpProperty(xml_.document_element()).parts();
  }
  std::vector<XmpProperty> properties;
  for (const pugi::xml_node description : parent.children()) {
    std::ranges::copy(XmpProperty(description).parts(), std::back_inserter(properties));
  }
  return properties;
}

bool XmpDocument::add_properties_of(const XmpDocument& other) {
  pugi::xml_node own_rdf = rdf();
  const pugi::xml_node other_rdf = other.rdf();
  if (own_rdf.empty() || other_rdf.empty()) {
    return false;
  }
  // The prefixes that are declared around the descriptions of `other` must stay declared.
  for (pugi::xml_node outer = other_rdf; !outer.empty(); outer = outer.parent()) {
    for (const pugi::xml_attribute attribute : outer.attributes()) {
      if (declares_namespace(attribute) && own_rdf.attribute(attribute.name()).empty()) {
        own_rdf.append_copy(attribute);
      }
    }
  }
  for (const pugi::xml_node description : other_rdf.children()) {
    if (!XmpProperty(description).parts().empty()) {
      own_rdf.append_copy(description);
    }
  }
  return true;
}

void XmpDocument::remove_wrapper() {
  for (pugi::xml_node next = xml_.first_child(); !next.empty();) {
    const pugi::xml_node node = std::exchange(next, next.next_sibling());
    if (node.type() == pugi::node_pi) {
      xml_.remove_child(node);
    }
  }
}

std::string XmpDocument::serialize() const { return text_of_node(xml_); }

}  // namespace pixrush
