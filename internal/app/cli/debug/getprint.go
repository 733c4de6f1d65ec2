package debug

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/util/jsonpath"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A listPrinter has kubectl's flags for printing a list.
type listPrinter struct {
	*genericclioptions.PrintFlags
	options printers.PrintOptions
}

const customColumns = "custom-columns="

func (p *listPrinter) addFlags(s *session) {
	p.PrintFlags = genericclioptions.NewPrintFlags("")
	p.AddFlags(s.cmd)
	f := s.cmd.Flags()
	_ = f.MarkHidden("show-managed-fields") // The log holds none.
	formats := slices.Concat([]string{"wide"}, p.AllowedFormats(), []string{"custom-columns"})
	f.Lookup("output").Usage = "as in kubectl: " + strings.Join(formats, ", ")
	s.completeFlag("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	f.BoolVar(&p.options.NoHeaders, "no-headers", false, "print no headers above a table")
	f.BoolVar(&p.options.ShowLabels, "show-labels", false, "add a column with the labels")
	f.StringSliceVarP(&p.options.ColumnLabels, "label-columns", "L", nil, "add a column for each of these `labels`")
}

// prepare checks the flags, and asks for the objects' bodies if the format needs them.
func (p *listPrinter) prepare(r *query.ListRequest) (func(io.Writer, table) error, error) {
	format := *p.OutputFormat
	if format == "wide" || format == "" && *p.TemplatePrinterFlags.TemplateArgument == "" {
		p.options.Wide = format == "wide"
		return func(w io.Writer, t table) error { return t.print(w, p.options) }, nil
	}
	r.Bodies = format != "name"
	p.JSONYamlPrintFlags.ShowManagedFields = true // There are none, and to omit them copies every object.
	var printer printers.ResourcePrinter
	var err error
	if spec, ok := strings.CutPrefix(format, customColumns); ok {
		printer, err = columnPrinter(spec, p.options.NoHeaders)
	} else {
		printer, err = p.ToPrinter()
	}
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		err = fmt.Errorf("%w,%sNAME:.path,wide", err, customColumns)
	}
	return func(w io.Writer, t table) error {
		list, err := objects(t.items)
		if err != nil {
			return err
		}
		if strings.HasSuffix(strings.ToLower(format), "yaml") {
			return printer.PrintObj(escapedList{list}, w)
		}
		return printer.PrintObj(list, w)
	}, err
}

// An escapedList suits the YAML printers, which read JSON as YAML and so refuse the controls that JSON lets pass.
type escapedList struct{ *unstructured.UnstructuredList }

func (l escapedList) MarshalJSON() ([]byte, error) {
	text, err := l.UnstructuredList.MarshalJSON()
	return []byte(plaintext.Text(string(text))), err
}

// objects returns the items as logged, each with its summary under "swell".
func objects(items []inspect.Item) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(items))}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for i, item := range items {
		u := &list.Items[i]
		summary, err := json.Marshal(struct {
			Format int `json:"format"`
			inspect.Summary
		}{outputFormat, item.Summary}, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		body := []byte(item.Body)
		if len(body) == 0 {
			body, err = outline(item).MarshalJSON()
			if err != nil {
				return nil, err
			}
		}
		body, err = sjson.SetRawBytes(body, "swell", summary)
		if err == nil {
			err = u.UnmarshalJSON(body)
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", item.Object, err)
		}
	}
	return list, nil
}

// outline stands for an object whose body is not at hand.
func outline(item inspect.Item) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(item.APIVersion)
	u.SetKind(item.Object.Kind)
	u.SetNamespace(plaintext.Line(item.Object.Namespace))
	u.SetName(plaintext.Line(item.Object.Name))
	u.SetLabels(item.Labels)
	u.SetCreationTimestamp(metav1.NewTime(item.Created))
	return u
}

// columnPrinter reads HEADER:.path,HEADER:.path. Kubectl's own is in no library that it shares.
func columnPrinter(spec string, noHeaders bool) (printers.ResourcePrinter, error) {
	var headers []string
	var paths []*jsonpath.JSONPath
	for column := range strings.SplitSeq(spec, ",") {
		header, path, ok := strings.Cut(column, ":")
		if !ok {
			return nil, fmt.Errorf("the custom column %q is not HEADER:.path", column)
		}
		parsed := jsonpath.New(header).AllowMissingKeys(true)
		if err := parsed.Parse("{." + strings.TrimPrefix(strings.Trim(path, "{}"), ".") + "}"); err != nil {
			return nil, fmt.Errorf("the custom column %q: %w", column, err)
		}
		headers, paths = append(headers, header), append(paths, parsed)
	}
	return printers.ResourcePrinterFunc(func(list runtime.Object, to io.Writer) error {
		w := columns(to)
		if !noHeaders {
			fmt.Fprintln(w, strings.Join(headers, "\t"))
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			cells := make([]string, len(paths))
			for i, path := range paths {
				results, err := path.FindResults(item.(runtime.Unstructured).UnstructuredContent()) // See objects.
				if err != nil {
					return err
				}
				var values []string
				for _, value := range slices.Concat(results...) {
					values = append(values, plaintext.Line(fmt.Sprint(value)))
				}
				cells[i] = cmp.Or(strings.Join(values, ","), none)
			}
			_, err := fmt.Fprintln(w, strings.Join(cells, "\t"))
			return err
		})
		return cmp.Or(err, w.Flush())
	}), nil
}
