package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"dossier/model"
)

// BeforeResolve gives flags their values from the configuration file.
func (s *settings) BeforeResolve(ctx *kong.Context) error {
	flags := slices.DeleteFunc(slices.Clone(ctx.Selected().Flags), (*kong.Flag).IsBool)
	path := fmt.Sprint(ctx.FlagValue(flags[0])) // --config is the first of the settings
	if path == "" {
		return nil
	}
	settings, err := readSettings(path, flags[1:])
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if value, found := settings[flag.Name]; found && os.Getenv(flag.Envs[0]) == "" {
			return value, nil
		}
		return nil, nil
	}))
	return err
}

func readSettings(path string, flags []*kong.Flag) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var written map[string]yaml.Node
	if err := yaml.Unmarshal(text, &written); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var names []string
	for _, flag := range flags {
		names = append(names, flag.Name)
	}
	settings := map[string]string{}
	for key, value := range written {
		name := strings.ReplaceAll(key, "_", "-")
		if !slices.Contains(names, name) {
			err = errors.Join(err, fmt.Errorf("%s:%d: unknown setting %q; %s", path, value.Line, key, model.Suggest(name, names)))
		} else if value.Kind != yaml.ScalarNode {
			err = errors.Join(err, fmt.Errorf("%s:%d: %s takes a single value", path, value.Line, key))
		}
		settings[name] = value.Value
	}
	return settings, err
}
