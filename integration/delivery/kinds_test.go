package delivery

import (
	"fmt"
	"strings"
)

// customKind returns the CRD of a namespaced kind of example.com/v1 that takes any fields, and has a status.
func customKind(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.com}, spec: {
		group: example.com, scope: Namespaced, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind)
}
