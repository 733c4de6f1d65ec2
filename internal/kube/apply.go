package kube

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"unicode/utf8"

	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
)

// ApplyOptions say what a server-side apply rests on. If the object is otherwise, the answer is a conflict.
type ApplyOptions struct {
	// UID and ResourceVersion are the object's; both empty if there must be none.
	UID, ResourceVersion string
	// DryRun stores nothing.
	DryRun bool
}

// Apply makes a server-side apply that takes its fields from any other manager, and returns the object.
func (c *Client) Apply(ctx context.Context, ref *object.Ref, body []byte, o ApplyOptions) ([]byte, error) {
	if o.UID == "" {
		// A creation ignores the resourceVersion, and no object has this one: it is that of an empty etcd.
		o.ResourceVersion = "1"
	}
	body, err := sjson.SetBytes(body, "metadata.resourceVersion", o.ResourceVersion)
	if err == nil && o.UID != "" {
		body, err = sjson.SetBytes(body, "metadata.uid", o.UID)
	}
	if err != nil {
		return nil, err
	}
	r, err := c.request(ctx, http.MethodPatch, ref, acceptObject)
	if err != nil {
		return nil, err
	}
	r.Param("fieldManager", api.FieldManager).Param("force", "true").Param("fieldValidation", metav1.FieldValidationIgnore)
	if o.DryRun {
		r.Param("dryRun", metav1.DryRunAll)
	}
	return c.do(ctx, r.SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Body(asYAML(body)), ref)
}

// notYAML matches what a JSON string may hold as it is, but the server's YAML parser refuses or takes for a line break.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)

func asYAML(json []byte) []byte {
	return notYAML.ReplaceAllFunc(json, func(char []byte) []byte {
		r, _ := utf8.DecodeRune(char)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
}
