package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/admin/wrap"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/query/plan"
)

type wrapCommand struct {
	paths, kinds, except []string
	recursive            bool
}

func wrapManifests() *cobra.Command {
	var c wrapCommand
	cmd := &cobra.Command{
		Use: "wrap", Short: "Put the objects that would act at the hub into envelopes", Args: cobra.NoArgs,
		Long: `Copy manifests from standard input to standard output, and put each object that would act at the hub
into an Envelope or a ClusterEnvelope. The hub only stores it there, and members get the object itself.

It wraps APIServices, admission webhooks and policies, FlowSchemas and their priority levels, ServiceCIDRs,
IPAddresses, and CRDs that have a conversion webhook. For such a CRD the hub gets one without the webhook, which
serves only the storage version, and objects of its other versions are wrapped.

The annotation swell.io/wrap, "true" or "false", decides for one object. No server is asked.`,
		Example: `  swell wrap -f manifests | kubectl apply --server-side -f -
  helm install NAME CHART --post-renderer swell --post-renderer-args wrap   # Helm 3
  helm install NAME CHART --post-renderer swell-wrap                        # Helm 4, with deployments/helm-plugin`,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.InOrStdin(), cmd.OutOrStdout()) },
	}
	f := cmd.Flags()
	f.StringSliceVarP(&c.paths, "filename", "f", []string{manifest.Stdin}, "`files` or folders of manifests")
	f.BoolVarP(&c.recursive, "recursive", "R", false, "read folders within folders too")
	f.StringSliceVar(&c.kinds, "kind", nil, "also wrap this `Kind[.group]`; "+
		"add =Namespaced or =Cluster for a custom kind whose CRD is not among the manifests")
	f.StringSliceVar(&c.except, "except", nil, "do not wrap this `Kind[.group]`")
	return cmd
}

func (c *wrapCommand) run(in io.Reader, out io.Writer) (err error) {
	options := wrap.Options{Scopes: plan.BuiltinScopes()}
	options.Kinds, err = wrap.ParseKindNames(c.kinds)
	if err != nil {
		return fmt.Errorf("--kind: %w", err)
	}
	options.Except, err = wrap.ParseKindNames(c.except)
	if err != nil {
		return fmt.Errorf("--except: %w", err)
	}
	manifests, err := manifest.Read(c.paths, c.recursive, in)
	if errors.Is(err, manifest.ErrEmpty) && slices.Equal(c.paths, []string{manifest.Stdin}) {
		return nil // Helm 3 sends nothing for a chart that has only hooks.
	} else if err != nil {
		return err
	}
	for _, name := range slices.Concat(options.Kinds, options.Except) {
		if !slices.ContainsFunc(manifests, func(m manifest.Manifest) bool { return name.Matches(m.GVK.GroupKind()) }) {
			slog.Warn("no manifest has this kind; write it as in the field kind", "kind", name.Kind)
		}
	}
	objects := make([]*unstructured.Unstructured, len(manifests))
	for i, m := range manifests {
		objects[i] = &unstructured.Unstructured{}
		if err := objects[i].UnmarshalJSON(m.JSON); err != nil {
			return fmt.Errorf("%s: %w", m.Source, err)
		}
	}
	objects, err = wrap.All(objects, options)
	if err != nil {
		return err
	}
	// Nothing is printed before all is encoded, so that a failure leaves the next command of a pipe nothing to apply.
	var text bytes.Buffer
	for _, o := range objects {
		document, err := encodeManifest(o)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "---\n%s", document)
	}
	_, err = text.WriteTo(out)
	return err
}

// encodeManifest returns YAML that kubectl reads as the same object. The YAML library writes some text so that it
// reads back differently, such as the key "<<". JSON is also YAML, and is used then.
func encodeManifest(o *unstructured.Unstructured) ([]byte, error) {
	exact, err := json.Marshal(o.Object)
	if err != nil {
		return nil, err
	}
	exact = []byte(plaintext.Text(string(exact))) // YAML refuses some controls that JSON leaves unescaped.
	var readBack map[string]any
	text, err := yaml.JSONToYAML(exact)
	if err == nil && kubeyaml.Unmarshal(text, &readBack) == nil && reflect.DeepEqual(readBack, o.Object) {
		return text, nil
	}
	return append(exact, '\n'), nil
}
