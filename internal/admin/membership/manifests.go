package membership

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/deployments"
)

// AgentNamespace is where AgentManifests put the agent.
const AgentNamespace = "swell-system"

// AgentManifests returns the objects that run an agent in its member. They are those of the agent's chart, whose
// template keeps to the few functions below. Without namespaces the agent may write anything.
func AgentManifests(joinFile []byte, image string, namespaces []string) ([]byte, error) {
	var values map[string]any // A chart's values have no Go type.
	if err := yaml.Unmarshal(deployments.AgentValues, &values); err != nil {
		return nil, err
	}
	values["joinFile"], values["image"], values["namespaces"] = string(joinFile), image, namespaces
	chart, err := template.New("agent").Funcs(template.FuncMap{
		"b64enc": func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
		"fail":   func(why string) (string, error) { return "", errors.New(why) },
		"join":   func(separator string, items []string) string { return strings.Join(items, separator) },
		"toJson": func(v any) (string, error) {
			text, err := json.Marshal(v)
			return string(text), err
		},
	}).Parse(deployments.AgentTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, name := range append([]string{AgentNamespace}, namespaces...) {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %q}\n", name)
	}
	release := map[string]string{"Name": "swell-agent", "Namespace": AgentNamespace}
	err = chart.Execute(&text, map[string]any{"Values": values, "Release": release})
	return text.Bytes(), err
}
