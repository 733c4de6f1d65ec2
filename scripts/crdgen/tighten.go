package main

import (
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// The API server limits what CEL rules may cost, and patterns are free. So CEL is used only where a pattern cannot be:
// on the keys of maps.
const (
	labelName  = `[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	dnsLabel   = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	labelKey   = `^(` + dnsLabel + `([.]` + dnsLabel + `)*/)?` + labelName + `$`
	labelValue = `^(` + labelName + `)?$`
	// withVariables is an override's label value such as edge-${cluster.region}. A rule cannot see whether the
	// policy has the annotation that turns variables on.
	withVariables = `^([-A-Za-z0-9_.]*[$][{][^}]+[}])+[-A-Za-z0-9_.]*$`
	// maxLabelKey is the longest prefix, a slash and the longest name.
	maxLabelKey = 253 + 1 + 63
)

// maxEntries bounds what CEL loops over, since the API server prices a rule at its worst case.
const maxEntries = 32

// tighten adds the checks of labels and patches to the policy field called name.
func tighten(name string, s *schema) {
	switch name {
	case "labelSelector":
		edit(s, "matchLabels", labels)
		edit(s, "matchExpressions", matchExpressions)
	case "affinityName", "groupByLabelKey", "aliasLabelName":
		isLabelKey(s)
	case "labelsOverrider":
		edit(s.Items.Schema, "value", func(value *schema) {
			labels(value)
			value.AdditionalProperties.Schema.Pattern += "|" + withVariables
		})
	case "annotationsOverrider":
		edit(s.Items.Schema, "value", annotations)
	case "json", "yaml":
		valueSuitsOperator(s.Items.Schema)
	}
}

func isLabelKey(s *schema) {
	s.Pattern = labelKey
	if s.MaxLength == nil {
		s.MaxLength = new(int64(maxLabelKey))
	}
}

func labels(s *schema) {
	s.MaxProperties = new(int64(maxEntries))
	s.AdditionalProperties.Schema.Pattern = labelValue
	addRule(s, "self.all(key, key.matches('"+labelKey+"'))", "each key must be a valid label key")
}

// annotations have the keys of labels, but in either case.
func annotations(s *schema) {
	s.MaxProperties = new(int64(maxEntries))
	addRule(s, "self.all(key, key.matches('(?i)"+labelKey+"'))", "each key must be a valid annotation key")
}

func matchExpressions(s *schema) {
	s.MaxItems = new(int64(maxEntries))
	requirement := s.Items.Schema
	edit(requirement, "key", isLabelKey)
	edit(requirement, "operator", func(operator *schema) {
		operator.Enum = enum("In", "NotIn", "Exists", "DoesNotExist")
	})
	edit(requirement, "values", func(values *schema) { values.Items.Schema.Pattern = labelValue })
	addRule(requirement, "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
		"In and NotIn need values, and Exists and DoesNotExist take none")
}

// valueSuitsOperator requires a value for add and replace, and forbids one for remove. It uses OpenAPI's anyOf,
// because CEL cannot see a field that has no type.
func valueSuitsOperator(s *schema) {
	hasValue := schema{Required: []string{"value"}}
	s.AnyOf = []schema{
		{Properties: map[string]schema{"operator": {Enum: enum("add", "replace")}}, Required: hasValue.Required},
		{Properties: map[string]schema{"operator": {Enum: enum("remove")}}, Not: &hasValue},
	}
}

func addRule(s *schema, rule, message string) {
	s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{Rule: rule, Message: message})
}

func enum(values ...string) []apiextensionsv1.JSON {
	out := make([]apiextensionsv1.JSON, len(values))
	for i, value := range values {
		out[i].Raw = []byte(strconv.Quote(value))
	}
	return out
}
