# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: clusterpropagationpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterPropagationPolicy
    listKind: ClusterPropagationPolicyList
    plural: clusterpropagationpolicies
    shortNames:
    - cpp
    singular: clusterpropagationpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .spec.preemption
      name: Preemption
      type: string
    - jsonPath: .spec.propagateDeps
      name: Dependencies
      type: boolean
    - jsonPath: .spec.resourceSelectors[0].kind
      name: First-Kind
      type: string
    - jsonPath: .spec.resourceSelectors[0].name
      name: First-Name
      type: string
    - jsonPath: .spec.placement.clusterAffinity.clusterNames
      name: Clusters
      type: string
    - jsonPath: .spec.placement.clusterAffinity.labelSelector.matchLabels
      name: Cluster-Labels
      type: string
    - jsonPath: .spec.placement.replicaScheduling.replicaSchedulingType
      name: Scheduling
      type: string
    - jsonPath: .spec.conflictResolution
      name: Conflict-Resolution
      priority: 1
      type: string
    - jsonPath: .spec.activationPreference
      name: Activation
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.resourceSelectors
      name: Selectors
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterPropagationPolicy claims templates of any scope that no
          PropagationPolicy wants.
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
            description: PolicySpec says which templates a propagation policy claims
              and where they go.
            properties:
              activationPreference:
                description: ActivationPreference set to Lazy holds the policy's changes
                  back until each template's next change.
                enum:
                - Lazy
                type: string
              association:
                description: Association has no effect. Use propagateDeps.
                type: boolean
              conflictResolution:
                default: Abort
                description: ConflictResolution says what to do where a cluster already
                  has an object of the same name.
                enum:
                - Abort
                - Overwrite
                type: string
              dependentOverrides:
                description: DependentOverrides names override policies of the same
                  scope that must exist before this one acts.
                items:
                  type: string
                type: array
              excludedResources:
                description: ExcludedResources lists objects that the policy does
                  not select, whatever its selectors say.
                items:
                  description: ExcludedResource matches the objects that meet all
                    of its fields.
                  minProperties: 1
                  properties:
                    apiVersion:
                      description: APIVersion gives a group, as in apps/v1 or "apps/*".
                        The version does not count.
                      type: string
                    kind:
                      description: Kind is spelt as in the objects themselves, such
                        as Deployment.
                      type: string
                    labelSelector:
                      description: LabelSelector matches objects by their labels.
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
                    name:
                      description: Name is a name, or a pattern such as "*-test".
                      type: string
                    namespace:
                      description: Namespace is a name, or a pattern such as "team-*".
                      type: string
                  type: object
                maxItems: 256
                type: array
              failover:
                description: Failover says when and how a workload leaves a cluster
                  that fails it.
                properties:
                  application:
                    description: Application applies where the workload itself stays
                      unhealthy.
                    properties:
                      decisionConditions:
                        description: DecisionConditions says when to give up on a
                          cluster.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: TolerationSeconds is how long it may stay
                              unhealthy.
                            format: int32
                            minimum: 0
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: GracePeriodSeconds bounds a graceful purge's
                          wait for the new copy. It is 600 if unset.
                        format: int32
                        minimum: 1
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: 'PurgeMode says when the old copy goes: at once,
                          when the new one is healthy, or never.'
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        type: string
                      statePreservation:
                        description: StatePreservation carries parts of the old copy's
                          status to the new one.
                        properties:
                          rules:
                            description: Rules holds one entry per label.
                            items:
                              description: StateRule copies one status field to one
                                label.
                              properties:
                                aliasLabelName:
                                  description: AliasLabelName is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                jsonPath:
                                  description: JSONPath finds the value within the
                                    status, as in {.checkpoint}.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .gracePeriodSeconds
                      message: needs purgeMode Gracefully
                      rule: '!has(self.gracePeriodSeconds) || self.purgeMode == ''Gracefully'''
                  cluster:
                    description: Cluster applies where a taint evicts the workload.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: 'PurgeMode says when the old copy goes: at once,
                          or when the new one is healthy.'
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: StatePreservation carries parts of the old copy's
                          status to the new one.
                        properties:
                          rules:
                            description: Rules holds one entry per label.
                            items:
                              description: StateRule copies one status field to one
                                label.
                              properties:
                                aliasLabelName:
                                  description: AliasLabelName is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                jsonPath:
                                  description: JSONPath finds the value within the
                                    status, as in {.checkpoint}.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              placement:
                description: Placement chooses the clusters.
                properties:
                  clusterAffinities:
                    description: ClusterAffinities lists groups of candidates, which
                      are tried in order.
                    items:
                      description: AffinityGroup is one choice of clusters, with those
                        that take what does not fit in them.
                      properties:
                        affinityName:
                          description: AffinityName has the form of a label key.
                          maxLength: 32
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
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
                        overflowAffinities:
                          description: OverflowAffinities lists groups that are added
                            in order while replicas are left over.
                          items:
                            description: NamedAffinity is a group of clusters with
                              a name.
                            properties:
                              affinityName:
                                description: AffinityName has the form of a label
                                  key.
                                maxLength: 32
                                minLength: 1
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              clusterNames:
                                description: ClusterNames lists the only clusters
                                  that may be chosen.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Exclude lists clusters that are never
                                  chosen.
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
                                      description: FieldRequirement compares one field
                                        of a cluster with a list.
                                      properties:
                                        key:
                                          description: Key is the field.
                                          enum:
                                          - provider
                                          - region
                                          - zone
                                          type: string
                                        operator:
                                          description: Operator says whether the field
                                            must be among the values or must not.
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
                                description: LabelSelector selects clusters by their
                                  labels.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                      - message: In and NotIn need values, and Exists
                                          and DoesNotExist take none
                                        rule: (self.operator in ['In', 'NotIn']) ==
                                          (has(self.values) && size(self.values) >
                                          0)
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
                            required:
                            - affinityName
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-validations:
                          - message: each affinityName must be unique
                            rule: self.all(a, self.exists_one(b, a.affinityName ==
                              b.affinityName))
                      required:
                      - affinityName
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .overflowAffinities
                        message: each affinityName must be unique
                        rule: '!has(self.overflowAffinities) || self.overflowAffinities.all(a,
                          a.affinityName != self.affinityName)'
                      - message: a group that overflows must select clusters of its
                          own
                        rule: '!has(self.overflowAffinities) || size(self.overflowAffinities)
                          == 0 || has(self.labelSelector) || has(self.fieldSelector)
                          || (has(self.clusterNames) && size(self.clusterNames) >
                          0) || (has(self.exclude) && size(self.exclude) > 0)'
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: each affinityName must be unique
                      rule: self.all(a, self.exists_one(b, a.affinityName == b.affinityName))
                  clusterAffinity:
                    description: ClusterAffinity lists the candidates. Without it
                      or clusterAffinities, every cluster is one.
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
                        description: FieldSelector selects clusters by provider, region
                          or zone.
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
                    type: object
                  clusterTolerations:
                    description: ClusterTolerations lists the cluster taints that
                      the templates accept.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    maxItems: 1000
                    type: array
                    x-kubernetes-validations:
                    - message: operator must be Exists or Equal
                      rule: self.all(t, !has(t.operator) || !(t.operator in ['Lt',
                        'Gt']))
                  replicaScheduling:
                    description: ReplicaScheduling says how replicas are shared. Without
                      it every cluster runs them all.
                    properties:
                      replicaDivisionPreference:
                        description: ReplicaDivisionPreference is Aggregated to use
                          few clusters, or Weighted, as it is if unset.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: ReplicaSchedulingType is Duplicated to run all
                          replicas in each cluster, or Divided to share them.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: WeightPreference gives the weights. Without it
                          all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: DynamicWeight weighs clusters by their free
                              room, and wins over staticWeightList.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: StaticWeightList gives fixed weights.
                            items:
                              description: StaticWeight is the weight of each of some
                                clusters.
                              properties:
                                targetCluster:
                                  description: TargetCluster selects the clusters.
                                  properties:
                                    clusterNames:
                                      description: ClusterNames lists the only clusters
                                        that may be chosen.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Exclude lists clusters that are
                                        never chosen.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: FieldSelector selects clusters
                                        by provider, region or zone.
                                      properties:
                                        matchExpressions:
                                          description: MatchExpressions must all hold.
                                          items:
                                            description: FieldRequirement compares
                                              one field of a cluster with a list.
                                            properties:
                                              key:
                                                description: Key is the field.
                                                enum:
                                                - provider
                                                - region
                                                - zone
                                                type: string
                                              operator:
                                                description: Operator says whether
                                                  the field must be among the values
                                                  or must not.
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
                                      description: LabelSelector selects clusters
                                        by their labels.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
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
                                            - message: In and NotIn need values, and
                                                Exists and DoesNotExist take none
                                              rule: (self.operator in ['In', 'NotIn'])
                                                == (has(self.values) && size(self.values)
                                                > 0)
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
                                          - message: each key must be a valid label
                                              key
                                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Weight counts relative to the other
                                    entries.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            maxItems: 1000
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: SpreadConstraints bounds the number of clusters,
                      zones, regions or providers that are used.
                    items:
                      description: SpreadConstraint groups clusters by a field or
                        a label, and bounds the number of groups used.
                      properties:
                        maxGroups:
                          description: MaxGroups is the most groups to use.
                          minimum: 0
                          type: integer
                        minGroups:
                          description: MinGroups is the fewest groups to use. It is
                            1 if unset.
                          minimum: 0
                          type: integer
                        spreadByField:
                          description: SpreadByField is the field that groups clusters.
                            It is cluster where spreadByLabel is unset too.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: SpreadByLabel is the label that groups clusters.
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set spreadByField or spreadByLabel, not both
                        rule: '!(has(self.spreadByField) && has(self.spreadByLabel)
                          && size(self.spreadByLabel) > 0)'
                      - fieldPath: .maxGroups
                        message: must not be below minGroups
                        rule: '!has(self.maxGroups) || !has(self.minGroups) || self.maxGroups
                          == 0 || self.maxGroups >= self.minGroups'
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: each spreadByField may appear once
                      rule: '[''cluster'', ''region'', ''zone'', ''provider''].all(f,
                        size(self.filter(c, has(c.spreadByField) ? c.spreadByField
                        == f : f == ''cluster'' && (!has(c.spreadByLabel) || size(c.spreadByLabel)
                        == 0))) <= 1)'
                    - message: spreading by region, zone or provider needs a constraint
                        by cluster too
                      rule: '!self.exists(c, has(c.spreadByField)) || self.exists(c,
                        has(c.spreadByField) ? c.spreadByField == ''cluster'' : !has(c.spreadByLabel)
                        || size(c.spreadByLabel) == 0)'
                  workloadAffinity:
                    description: WorkloadAffinity keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Affinity puts the workloads of a group in the
                          same clusters.
                        properties:
                          groupByLabelKey:
                            description: GroupByLabelKey is the template label whose
                              value names the group.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: AntiAffinity puts the workloads of a group in
                          different clusters.
                        properties:
                          groupByLabelKey:
                            description: GroupByLabelKey is the template label whose
                              value names the group.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: affinity and antiAffinity need different label keys
                      rule: '!has(self.affinity) || !has(self.antiAffinity) || self.affinity.groupByLabelKey
                        != self.antiAffinity.groupByLabelKey'
                type: object
                x-kubernetes-validations:
                - message: set clusterAffinity or clusterAffinities, not both
                  rule: '!(has(self.clusterAffinity) && has(self.clusterAffinities)
                    && size(self.clusterAffinities) > 0)'
                - message: overflowAffinities need replicas that are Divided, either
                    Aggregated or by dynamicWeight
                  rule: '!has(self.clusterAffinities) || self.clusterAffinities.all(a,
                    !has(a.overflowAffinities) || size(a.overflowAffinities) == 0)
                    || (has(self.replicaScheduling) && self.replicaScheduling.replicaSchedulingType
                    == ''Divided'' && ((has(self.replicaScheduling.replicaDivisionPreference)
                    && self.replicaScheduling.replicaDivisionPreference == ''Aggregated'')
                    || (has(self.replicaScheduling.weightPreference) && has(self.replicaScheduling.weightPreference.dynamicWeight))))'
              preemption:
                default: Never
                description: Preemption set to Always takes templates from weaker
                  policies, where the engine allows it.
                enum:
                - Always
                - Never
                type: string
              preserveResourcesOnDeletion:
                description: PreserveResourcesOnDeletion leaves the clusters' copies
                  in place when a template is deleted.
                type: boolean
              priority:
                default: 0
                description: Priority ranks policies of one scope that want the same
                  unclaimed template. The highest wins.
                format: int32
                type: integer
              propagateDeps:
                description: PropagateDeps sends what a template refers to, such as
                  its ConfigMaps, wherever it goes.
                type: boolean
              resourceSelectors:
                description: ResourceSelectors lists the templates that the policy
                  wants. One match is enough.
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
                maxItems: 5000
                minItems: 1
                type: array
              schedulePriority:
                description: SchedulePriority names the class that ranks the policy's
                  bindings in the scheduler's queue.
                properties:
                  priorityClassName:
                    description: PriorityClassName is the class's name.
                    type: string
                  priorityClassSource:
                    description: 'PriorityClassSource is the kind of class: KubePriorityClass
                      means a PriorityClass at the hub.'
                    enum:
                    - KubePriorityClass
                    type: string
                required:
                - priorityClassName
                - priorityClassSource
                type: object
              schedulerName:
                default: default-scheduler
                description: SchedulerName is the scheduler that places the policy's
                  bindings. It cannot be changed.
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              suspension:
                description: Suspension pauses delivery.
                properties:
                  dispatching:
                    description: Dispatching pauses delivery to every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: DispatchingOnClusters pauses delivery to the clusters
                      it names.
                    properties:
                      clusterNames:
                        description: ClusterNames holds their names.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set dispatching or dispatchingOnClusters, not both
                  rule: '!(has(self.dispatching) && self.dispatching && has(self.dispatchingOnClusters)
                    && has(self.dispatchingOnClusters.clusterNames) && size(self.dispatchingOnClusters.clusterNames)
                    > 0)'
            required:
            - resourceSelectors
            type: object
            x-kubernetes-validations:
            - fieldPath: .resourceSelectors
              message: with preemption Always, every selector needs a name
              rule: '!has(self.preemption) || self.preemption != ''Always'' || self.resourceSelectors.all(s,
                has(s.name) && size(s.name) > 0)'
            - fieldPath: .propagateDeps
              message: 'failover.application needs propagateDeps: true'
              rule: '!has(self.failover) || !has(self.failover.application) || (has(self.propagateDeps)
                && self.propagateDeps) || self.resourceSelectors.exists(s, s.kind
                == ''ServiceImport'' && s.apiVersion == ''multicluster.x-k8s.io/v1alpha1'')'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
