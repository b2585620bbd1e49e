<View>
  <Style>.lsf-htx-richtext { line-height: 4; font-size: 18px; padding-top: 2em; }</Style>
  <Relations>
    <Relation value="works_for" from="Person" to="Organization"/>
    <Relation value="founded" from="Person" to="Organization"/>
    <Relation value="lives_in" from="Person" to="Place"/>
    <Relation value="based_in" from="Organization" to="Place"/>
    <Relation value="makes" from="Organization" to="Product"/>
    <Relation value="married_to" from="Person" to="Person" symmetric="true"/>
  </Relations>
  <Labels name="label" toName="text">
    <Label value="Person" background="#4c78a8"/>
    <Label value="Organization" background="#f58518"/>
    <Label value="Place" background="#54a24b"/>
    <Label value="Product" background="#b279a2"/>
  </Labels>
  <Text name="text" value="$text"/>
</View>
