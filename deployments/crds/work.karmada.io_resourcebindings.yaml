# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: resourcebindings.work.karmada.io
spec:
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceBinding
    listKind: ResourceBindingList
    plural: resourcebindings
    shortNames:
    - rb
    singular: resourcebinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resource.kind
      name: Kind
      type: string
    - jsonPath: .spec.resource.name
      name: Template
      type: string
    - jsonPath: .metadata.annotations.propagationpolicy\.karmada\.io/name
      name: Policy
      type: string
    - jsonPath: .metadata.annotations.clusterpropagationpolicy\.karmada\.io/name
      name: Cluster-Policy
      type: string
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].status
      name: Applied
      type: string
    - jsonPath: .status.aggregatedStatus[ ?(@.health=="Unhealthy"),?(@.health=="Unknown"),?(@.health=="Healthy")].health
      name: Health
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.clusters
      name: Clusters
      type: string
    - jsonPath: .status.aggregatedStatus[?(@.health=="Unhealthy")].clusterName
      name: Unhealthy-In
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: ResourceBinding says where a namespaced template goes.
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
            description: BindingSpec joins a template to the policy that claims it,
              and records where it was placed.
            properties:
              clusters:
                description: Clusters is the scheduler's choice.
                items:
                  description: TargetCluster is one cluster's share of a template.
                  properties:
                    components:
                      description: Components gives that number for each part of a
                        workload.
                      items:
                        description: TargetComponent is one cluster's share of a component.
                        properties:
                          name:
                            description: Name is the component's name.
                            type: string
                          replicas:
                            description: Replicas is the number that run there.
                            format: int32
                            type: integer
                        required:
                        - name
                        - replicas
                        type: object
                      type: array
                    name:
                      description: Name is the cluster's name.
                      type: string
                    replicas:
                      description: Replicas is the number that run there.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              components:
                description: Components lists the parts of a workload that has several
                  pod templates.
                items:
                  description: Component is one part of a workload, with a pod template
                    of its own.
                  properties:
                    name:
                      description: Name is unique within the workload.
                      maxLength: 32
                      type: string
                    replicaRequirements:
                      description: ReplicaRequirements is what each of them needs.
                      properties:
                        nodeClaim:
                          description: NodeClaim says which nodes can run it.
                          properties:
                            hardNodeAffinity:
                              description: HardNodeAffinity is the required part of
                                the pod's node affinity.
                              properties:
                                nodeSelectorTerms:
                                  description: Required. A list of node selector terms.
                                    The terms are ORed.
                                  items:
                                    description: |-
                                      A null or empty node selector term matches no objects. The requirements of
                                      them are ANDed.
                                      The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                    properties:
                                      matchExpressions:
                                        description: A list of node selector requirements
                                          by node's labels.
                                        items:
                                          description: |-
                                            A node selector requirement is a selector that contains values, a key, and an operator
                                            that relates the key and values.
                                          properties:
                                            key:
                                              description: The label key that the
                                                selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                Represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                              type: string
                                            values:
                                              description: |-
                                                An array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. If the operator is Gt or Lt, the values
                                                array must have a single element, which will be interpreted as an integer.
                                                This array is replaced during a strategic merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchFields:
                                        description: A list of node selector requirements
                                          by node's fields.
                                        items:
                                          description: |-
                                            A node selector requirement is a selector that contains values, a key, and an operator
                                            that relates the key and values.
                                          properties:
                                            key:
                                              description: The label key that the
                                                selector applies to.
                                              type: string
                                            operator:
                                              description: |-
                                                Represents a key's relationship to a set of values.
                                                Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                              type: string
                                            values:
                                              description: |-
                                                An array of string values. If the operator is In or NotIn,
                                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                the values array must be empty. If the operator is Gt or Lt, the values
                                                array must have a single element, which will be interpreted as an integer.
                                                This array is replaced during a strategic merge patch.
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - nodeSelectorTerms
                              type: object
                              x-kubernetes-map-type: atomic
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: NodeSelector is the pod's.
                              type: object
                            tolerations:
                              description: Tolerations is the pod's.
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
                              type: array
                          type: object
                        priorityClassName:
                          description: PriorityClassName is the pod's.
                          type: string
                        resourceRequest:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: ResourceRequest is the pod's total request.
                          type: object
                      type: object
                    replicas:
                      description: Replicas is the number that the part asks for.
                      format: int32
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
              conflictResolution:
                default: Abort
                description: ConflictResolution is the policy's.
                enum:
                - Abort
                - Overwrite
                type: string
              failover:
                description: Failover is the policy's.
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
              gracefulEvictionTasks:
                description: GracefulEvictionTasks lists the clusters that the template
                  is leaving.
                items:
                  description: Eviction is a template's departure from one cluster.
                  properties:
                    clustersBeforeFailover:
                      description: ClustersBeforeFailover is where the template was
                        until then.
                      items:
                        type: string
                      type: array
                    creationTimestamp:
                      description: CreationTimestamp is when it began.
                      format: date-time
                      type: string
                    fromCluster:
                      description: FromCluster is the cluster being left.
                      type: string
                    gracePeriodSeconds:
                      description: GracePeriodSeconds bounds the wait for the new
                        copy.
                      format: int32
                      type: integer
                    message:
                      description: Message is the cause, for people.
                      maxLength: 1024
                      type: string
                    preservedLabelState:
                      additionalProperties:
                        type: string
                      description: PreservedLabelState holds the labels that the new
                        copy gets.
                      type: object
                    producer:
                      description: Producer is the controller that began it.
                      type: string
                    purgeMode:
                      description: PurgeMode says when the old copy goes.
                      enum:
                      - Directly
                      - Gracefully
                      - Never
                      type: string
                    reason:
                      description: Reason is the cause, as one CamelCase word.
                      maxLength: 32
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    replicas:
                      description: Replicas is the number that leave.
                      format: int32
                      type: integer
                    suppressDeletion:
                      description: SuppressDeletion keeps the old copy for as long
                        as it is true.
                      type: boolean
                  required:
                  - fromCluster
                  - producer
                  - reason
                  type: object
                type: array
              placement:
                description: Placement is the policy's.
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
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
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
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          maxItems: 32
                          type: array
                      required:
                      - affinityName
                      type: object
                    maxItems: 64
                    type: array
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
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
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
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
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
                    maxItems: 64
                    type: array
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
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preserveResourcesOnDeletion:
                description: PreserveResourcesOnDeletion is the policy's.
                type: boolean
              propagateDeps:
                description: PropagateDeps is the policy's.
                type: boolean
              replicaRequirements:
                description: ReplicaRequirements is what each replica needs.
                properties:
                  namespace:
                    description: Namespace is the one whose quotas count.
                    type: string
                  nodeClaim:
                    description: NodeClaim says which nodes can run it.
                    properties:
                      hardNodeAffinity:
                        description: HardNodeAffinity is the required part of the
                          pod's node affinity.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms.
                              The terms are ORed.
                            items:
                              description: |-
                                A null or empty node selector term matches no objects. The requirements of
                                them are ANDed.
                                The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector is the pod's.
                        type: object
                      tolerations:
                        description: Tolerations is the pod's.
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
                        type: array
                    type: object
                  priorityClassName:
                    description: PriorityClassName is the pod's.
                    type: string
                  resourceRequest:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: ResourceRequest is the pod's total request.
                    type: object
                type: object
              replicas:
                description: Replicas is the number that the template asks for.
                format: int32
                type: integer
              requiredBy:
                description: RequiredBy lists the bindings of the workloads that need
                  the template.
                items:
                  description: BindingSnapshot is another binding and its clusters.
                  properties:
                    clusters:
                      description: Clusters is where it is placed.
                      items:
                        description: TargetCluster is one cluster's share of a template.
                        properties:
                          components:
                            description: Components gives that number for each part
                              of a workload.
                            items:
                              description: TargetComponent is one cluster's share
                                of a component.
                              properties:
                                name:
                                  description: Name is the component's name.
                                  type: string
                                replicas:
                                  description: Replicas is the number that run there.
                                  format: int32
                                  type: integer
                              required:
                              - name
                              - replicas
                              type: object
                            type: array
                          name:
                            description: Name is the cluster's name.
                            type: string
                          replicas:
                            description: Replicas is the number that run there.
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      description: Name is the binding's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a ClusterResourceBinding.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              rescheduleTriggeredAt:
                description: RescheduleTriggeredAt asks for a fresh placement, if
                  it is later than the last one.
                format: date-time
                type: string
              resource:
                description: Resource is the template.
                properties:
                  apiVersion:
                    description: APIVersion is its group and version.
                    type: string
                  kind:
                    description: Kind is its kind.
                    type: string
                  name:
                    description: Name is its name.
                    type: string
                  namespace:
                    description: Namespace is empty for a cluster-scoped object.
                    type: string
                  resourceVersion:
                    description: ResourceVersion is the version that was read.
                    type: string
                  uid:
                    description: UID tells it from earlier objects of that name.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              schedulePriority:
                description: SchedulePriority holds the value of the policy's priority
                  class.
                properties:
                  priority:
                    default: 0
                    description: Priority is higher for bindings that go first.
                    format: int32
                    type: integer
                type: object
              schedulerName:
                description: SchedulerName is the policy's.
                type: string
              suspension:
                description: Suspension pauses delivery or scheduling.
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
                  scheduling:
                    description: Scheduling keeps the scheduler from placing the binding.
                    type: boolean
                type: object
              workloadAffinityGroups:
                description: WorkloadAffinityGroups names the groups that the template's
                  labels put it in.
                properties:
                  affinityGroup:
                    description: AffinityGroup is the group that it stays with.
                    type: string
                  antiAffinityGroup:
                    description: AntiAffinityGroup is the group that it avoids.
                    type: string
                type: object
            required:
            - resource
            type: object
          status:
            description: BindingStatus reports on scheduling and delivery.
            properties:
              aggregatedStatus:
                description: AggregatedStatus has an entry for each cluster.
                items:
                  description: ClusterStatus is what one cluster reports of its copy.
                  properties:
                    applied:
                      description: Applied reports whether the cluster accepted the
                        copy.
                      type: boolean
                    appliedMessage:
                      description: AppliedMessage says why it did not.
                      type: string
                    clusterName:
                      description: ClusterName is the cluster's name.
                      type: string
                    health:
                      description: Health sums the status up.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    status:
                      description: Status is the copy's own status.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterName
                  type: object
                type: array
              conditions:
                description: Conditions holds Scheduled and FullyApplied.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              lastScheduledTime:
                description: LastScheduledTime is when it was last placed.
                format: date-time
                type: string
              schedulerObservedGeneration:
                description: SchedulerObservedGeneration is the generation that was
                  last placed.
                format: int64
                type: integer
              schedulerObservingAffinityName:
                description: SchedulerObservingAffinityName is the entry of clusterAffinities
                  in use.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
