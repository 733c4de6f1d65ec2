# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: rolloutpolicies.swell.io
spec:
  group: swell.io
  names:
    kind: RolloutPolicy
    listKind: RolloutPolicyList
    plural: rolloutpolicies
    singular: rolloutpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.onFailure
      name: On-Failure
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RolloutPolicy has the edits of templates in its namespace reach
          the members in stages.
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
            description: RolloutPolicySpec says which templates reach their members
              in stages, and what those are.
            properties:
              historyLimit:
                description: HistoryLimit is how many revisions are kept, besides
                  older ones that a member still runs. The default is 5.
                format: int32
                maximum: 10
                minimum: 1
                type: integer
              maxUnreachable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnreachable is how many members of each stage may be passed over because they do not answer: a number, or a
                  percentage that is rounded down. The default is none.
                minimum: 0
                pattern: ^(100|[0-9]{1,2})%$
                x-kubernetes-int-or-string: true
              onDependencyChange:
                description: |-
                  OnDependencyChange says whether a workload's pods are replaced when one of its ConfigMaps or Secrets changes.
                  With Restart, the default, they are, so that a stage tries the new content.
                enum:
                - Restart
                - Keep
                type: string
              onFailure:
                description: OnFailure is Halt, the default, or Rollback.
                enum:
                - Halt
                - Rollback
                type: string
              progressDeadline:
                description: ProgressDeadline is how long a member may take to become
                  healthy. The default is 10m.
                maxLength: 18
                pattern: ^([0-9]{1,5}(h|m|s))+$
                type: string
              resourceSelectors:
                description: ResourceSelectors select the templates, as in a propagation
                  policy. At most one policy may select a template.
                items:
                  description: |-
                    ResourceSelector selects templates: by name, by labels, or all of a kind.
                    Wildcards and patterns work only where Swell delivers.
                  properties:
                    apiVersion:
                      description: APIVersion is a group and version, such as apps/v1.
                        "apps/*" is any version, and "*" any group too.
                      type: string
                    kind:
                      description: Kind is spelt as in the objects themselves, such
                        as Deployment. "*" is any kind.
                      type: string
                    labelSelector:
                      description: LabelSelector selects templates by their labels.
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
                            x-kubernetes-preserve-unknown-fields: true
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
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Name selects one template, and wins over labelSelector.
                      type: string
                    namespace:
                      description: |-
                        Namespace narrows a cluster-scoped policy, and may be a pattern such as "team-*".
                        A namespaced policy reaches its own namespace only.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 256
                minItems: 1
                type: array
              stages:
                description: Stages are gone through in order. A member is in the
                  first that selects it.
                items:
                  description: A Stage is some members that get a revision at about
                    the same time.
                  properties:
                    approval:
                      description: Approval is Automatic, the default, or Manual.
                        The stage then waits for `swell rollout promote`.
                      enum:
                      - Automatic
                      - Manual
                      type: string
                    clusters:
                      description: Clusters selects its members. Without it, the stage
                        has all that no earlier one selects.
                      properties:
                        clusterNames:
                          description: ClusterNames lists the only clusters that may
                            be chosen.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Exclude lists clusters that are never chosen.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: FieldSelector selects clusters by provider,
                            region or zone.
                          properties:
                            matchExpressions:
                              description: MatchExpressions must all hold.
                              items:
                                description: FieldRequirement compares one field of
                                  a cluster with a list.
                                properties:
                                  key:
                                    description: Key is the field.
                                    enum:
                                    - provider
                                    - region
                                    - zone
                                    type: string
                                  operator:
                                    description: Operator says whether the field must
                                      be among the values or must not.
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
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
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
                                x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-validations:
                                - message: In and NotIn need values, and Exists and
                                    DoesNotExist take none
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
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxUpdating:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MaxUpdating is how many of them may be on their way to health at once: a number, or a percentage that is rounded
                        down to no less than one. The default is all.
                      minimum: 0
                      pattern: ^(100|[0-9]{1,2})%$
                      x-kubernetes-int-or-string: true
                    name:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    soak:
                      description: Soak is how long all of them must stay healthy
                        before the stage is passed.
                      maxLength: 18
                      pattern: ^([0-9]{1,5}(h|m|s))+$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              together:
                description: Together makes one rollout of all that the policy selects
                  in a namespace.
                type: boolean
              unhealthyTolerance:
                description: UnhealthyTolerance is how long a member that was healthy
                  may be unhealthy. The default is 30s.
                maxLength: 18
                pattern: ^([0-9]{1,5}(h|m|s))+$
                type: string
            required:
            - resourceSelectors
            - stages
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
