# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: clustertaintpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterTaintPolicy
    listKind: ClusterTaintPolicyList
    plural: clustertaintpolicies
    singular: clustertaintpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.taints[*].key
      name: Taints
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterTaintPolicy adds taints to clusters, and removes them,
          as their conditions change.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: TaintPolicySpec says which taints follow from which conditions
              of a cluster.
            properties:
              addOnConditions:
                description: AddOnConditions adds the taints when all of its entries
                  hold. An empty list never does.
                items:
                  description: |-
                    MatchCondition compares the status of one of a cluster's conditions with a list.
                    It does not hold for a cluster that lacks the condition.
                  properties:
                    conditionType:
                      description: ConditionType is the condition's type, such as
                        Ready.
                      type: string
                    operator:
                      description: Operator says whether the status must be among
                        the values or must not.
                      enum:
                      - In
                      - NotIn
                      type: string
                    statusValues:
                      description: StatusValues is the list. Quote True and False
                        in YAML.
                      items:
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - conditionType
                  - operator
                  - statusValues
                  type: object
                maxItems: 64
                type: array
              removeOnConditions:
                description: RemoveOnConditions removes the taints when all of its
                  entries hold. An empty list never does.
                items:
                  description: |-
                    MatchCondition compares the status of one of a cluster's conditions with a list.
                    It does not hold for a cluster that lacks the condition.
                  properties:
                    conditionType:
                      description: ConditionType is the condition's type, such as
                        Ready.
                      type: string
                    operator:
                      description: Operator says whether the status must be among
                        the values or must not.
                      enum:
                      - In
                      - NotIn
                      type: string
                    statusValues:
                      description: StatusValues is the list. Quote True and False
                        in YAML.
                      items:
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - conditionType
                  - operator
                  - statusValues
                  type: object
                maxItems: 64
                type: array
              taints:
                description: Taints lists the taints.
                items:
                  description: PolicyTaint is a taint that a ClusterTaintPolicy manages.
                  properties:
                    effect:
                      description: Effect is NoSchedule to keep new objects away,
                        or NoExecute to evict too.
                      enum:
                      - NoSchedule
                      - NoExecute
                      maxLength: 10
                      type: string
                    key:
                      description: Key has the form of a label's key.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    value:
                      description: Value has the form of a label's value.
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each pair of key and effect may appear once
                  rule: self.all(a, self.exists_one(b, a.key == b.key && a.effect
                    == b.effect))
              targetClusters:
                description: TargetClusters selects the clusters. Without it the policy
                  is for all.
                properties:
                  clusterNames:
                    description: ClusterNames lists the only clusters that may be
                      chosen.
                    items:
                      type: string
                    type: array
                  exclude:
                    description: Exclude lists clusters that are never chosen.
                    items:
                      type: string
                    type: array
                  fieldSelector:
                    description: FieldSelector selects clusters by provider, region
                      or zone.
                    properties:
                      matchExpressions:
                        description: MatchExpressions must all hold.
                        items:
                          description: FieldRequirement compares one field of a cluster
                            with a list.
                          properties:
                            key:
                              description: Key is the field.
                              enum:
                              - provider
                              - region
                              - zone
                              type: string
                            operator:
                              description: Operator says whether the field must be
                                among the values or must not.
                              enum:
                              - In
                              - NotIn
                              type: string
                            values:
                              description: Values is the list.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                    type: object
                  labelSelector:
                    description: LabelSelector selects clusters by their labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values, and Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: each key must be a valid label key
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
            required:
            - taints
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
