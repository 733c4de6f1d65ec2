package api

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// OverrideSpec says how templates are changed on their way to some clusters.
// +kubebuilder:validation:XValidation:rule="!has(self.overrideRules) || size(self.overrideRules) == 0 || !has(self.targetCluster)",message="set overrideRules or targetCluster, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.overrideRules) || size(self.overrideRules) == 0 || !has(self.overriders) || !(has(self.overriders.plaintext) || has(self.overriders.imageOverrider) || has(self.overriders.commandOverrider) || has(self.overriders.argsOverrider) || has(self.overriders.labelsOverrider) || has(self.overriders.annotationsOverrider))",message="set overrideRules or overriders, not both"
type OverrideSpec struct {
	// ResourceSelectors lists the templates to change. Without it, all in the policy's scope are.
	// +kubebuilder:validation:MaxItems=5000
	ResourceSelectors []ResourceSelector `json:"resourceSelectors,omitempty"`
	// ExcludedResources lists objects that the policy does not change, whatever its selectors say.
	// +kubebuilder:validation:MaxItems=256
	ExcludedResources []ExcludedResource `json:"excludedResources,omitempty"`
	// OverrideRules lists the changes, which are made in order.
	// +kubebuilder:validation:MaxItems=256
	OverrideRules []OverrideRule `json:"overrideRules,omitempty"`
	// TargetCluster is the older spelling of a single rule's targetCluster.
	TargetCluster *ClusterAffinity `json:"targetCluster,omitempty"`
	// Overriders is the older spelling of a single rule's overriders.
	Overriders Overriders `json:"overriders,omitempty"`
}

// OverrideRule is the changes for some clusters.
type OverrideRule struct {
	// TargetCluster selects the clusters. Without it the rule applies to all.
	TargetCluster *ClusterAffinity `json:"targetCluster,omitempty"`
	// Overriders holds the changes.
	// +required
	Overriders Overriders `json:"overriders"`
}

// Overriders holds changes. They are made in this order: images, commands, arguments, labels,
// annotations, fields, plaintext.
type Overriders struct {
	// ImageOverrider changes parts of image references.
	ImageOverrider []ImageOverride `json:"imageOverrider,omitempty"`
	// CommandOverrider changes containers' commands.
	CommandOverrider []WordsOverride `json:"commandOverrider,omitempty"`
	// ArgsOverrider changes containers' arguments.
	ArgsOverrider []WordsOverride `json:"argsOverrider,omitempty"`
	// LabelsOverrider changes the object's labels.
	// +kubebuilder:validation:MaxItems=20
	LabelsOverrider []MapOverride `json:"labelsOverrider,omitempty"`
	// AnnotationsOverrider changes the object's annotations.
	// +kubebuilder:validation:MaxItems=20
	AnnotationsOverrider []MapOverride `json:"annotationsOverrider,omitempty"`
	// FieldOverrider changes JSON or YAML documents that are held in string fields.
	// +kubebuilder:validation:MaxItems=256
	FieldOverrider []FieldOverride `json:"fieldOverrider,omitempty"`
	// Plaintext holds JSON patch operations on the whole object.
	Plaintext []PatchOverride `json:"plaintext,omitempty"`
}

// ImageOverride changes one part of image references.
type ImageOverride struct {
	// Predicate points at one image. Without it, every container's image changes.
	Predicate *ImagePredicate `json:"predicate,omitempty"`
	// Component is the part.
	// +kubebuilder:validation:Enum=Registry;Repository;Tag
	// +required
	Component string `json:"component"`
	// Operator says what happens to it.
	// +kubebuilder:validation:Enum=add;remove;replace
	// +required
	Operator string `json:"operator"`
	// Value is what is appended or put in its place.
	Value string `json:"value,omitempty"`
}

// ImagePredicate points at an image reference.
type ImagePredicate struct {
	// Path is a JSON pointer into the object.
	// +kubebuilder:validation:Pattern=`^(/|$)`
	// +required
	Path string `json:"path"`
}

// WordsOverride changes a container's command or arguments.
type WordsOverride struct {
	// ContainerName is the container's name.
	// +required
	ContainerName string `json:"containerName"`
	// Operator says whether the words are appended or dropped.
	// +kubebuilder:validation:Enum=add;remove
	// +required
	Operator string `json:"operator"`
	// Value holds the words.
	Value []string `json:"value,omitempty"`
}

// MapOverride changes labels or annotations.
type MapOverride struct {
	// Operator says what happens to the entries. Only add creates any.
	// +kubebuilder:validation:Enum=add;remove;replace
	// +required
	Operator string `json:"operator"`
	// Value holds the entries.
	// +required
	Value map[string]string `json:"value"`
}

// FieldOverride patches a document that is held in a string field.
// +kubebuilder:validation:XValidation:rule="(has(self.json) && size(self.json) > 0) != (has(self.yaml) && size(self.yaml) > 0)",message="set exactly one of json and yaml"
type FieldOverride struct {
	// FieldPath is a JSON pointer to the field.
	// +kubebuilder:validation:Pattern=`^(/|$)`
	// +required
	FieldPath string `json:"fieldPath"`
	// JSON holds the operations for a JSON document.
	JSON []DocumentPatch `json:"json,omitempty"`
	// YAML holds the operations for a YAML document.
	YAML []DocumentPatch `json:"yaml,omitempty"`
}

// DocumentPatch is one operation on a document within a field.
type DocumentPatch struct {
	// SubPath is a JSON pointer into the document.
	// +kubebuilder:validation:Pattern=`^(/|$)`
	// +required
	SubPath string `json:"subPath"`
	// Operator is the operation.
	// +kubebuilder:validation:Enum=add;remove;replace
	// +required
	Operator string `json:"operator"`
	// Value is needed to add or replace, and not allowed to remove.
	Value apiextensionsv1.JSON `json:"value,omitempty"`
}

// PatchOverride is one operation on the object.
type PatchOverride struct {
	// Path is a JSON pointer into the object.
	// +required
	Path string `json:"path"`
	// Operator is the operation.
	// +kubebuilder:validation:Enum=add;remove;replace
	// +required
	Operator string `json:"operator"`
	// Value is what is added or put in place.
	Value apiextensionsv1.JSON `json:"value,omitempty"`
}
