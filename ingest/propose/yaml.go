package propose

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML is built as nodes, so that any name in a file stays a name.

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func plain(value any) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)} }

func list(values []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range values {
		n.Content = append(n.Content, text(value))
	}
	return n
}

type yamlMap struct{ *yaml.Node }

func block() yamlMap { return yamlMap{&yaml.Node{Kind: yaml.MappingNode}} }

func inline() yamlMap { return yamlMap{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

// set returns the key, which takes comments above it.
func (m yamlMap) set(key string, value *yaml.Node) *yaml.Node {
	m.Content = append(m.Content, text(key), value)
	return m.Content[len(m.Content)-2]
}

func (m yamlMap) setText(key, value string) {
	if value != "" {
		m.set(key, text(value))
	}
}

func comment(notes ...string) (lines string) {
	for _, note := range notes {
		if note != "" {
			lines += "\n# Unsure: " + strings.Join(strings.Fields(note), " ") + "."
		}
	}
	return strings.TrimPrefix(lines, "\n")
}

func (m yamlMap) setFlag(key string, value bool) {
	if value {
		m.set(key, plain(true))
	}
}

func (m yamlMap) setNumber(key string, value int) {
	if value != 0 {
		m.set(key, plain(value))
	}
}

func (m yamlMap) setMap(key string, value yamlMap) {
	if len(value.Content) > 0 {
		m.set(key, value.Node)
	}
}

func (m yamlMap) String() string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(m.Node) // it writes plain nodes to memory
	return out.String()
}

func isKeyFor(name string) func(*yaml.Node) bool {
	return func(n *yaml.Node) bool { return n.Value == name }
}
