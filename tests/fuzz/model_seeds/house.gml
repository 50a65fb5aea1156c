<?xml version="1.0" encoding="UTF-8"?>
<CityModel xmlns="http://www.opengis.net/citygml/2.0" xmlns:gml="http://www.opengis.net/gml">
<cityObjectMember><bldg:Building gml:id="house">
<gen:doubleAttribute name="area"><gen:value>24.5</gen:value></gen:doubleAttribute>
<bldg:measuredHeight uom="m">3</bldg:measuredHeight>
<bldg:function>1000</bldg:function>
<bldg:lod1MultiSurface><gml:MultiSurface><gml:surfaceMember><gml:Polygon><gml:exterior><gml:LinearRing><gml:posList>0 0 9 4 0 9 4 6 9 0 0 9</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon></gml:surfaceMember></gml:MultiSurface></bldg:lod1MultiSurface>
<bldg:lod2Solid><gml:Solid><gml:exterior><gml:CompositeSurface>
<gml:surfaceMember xlink:href="#roof"/><gml:surfaceMember xlink:href="#closure"/>
<gml:surfaceMember><gml:OrientableSurface orientation="-"><gml:baseSurface xlink:href="#wall"/></gml:OrientableSurface></gml:surfaceMember>
</gml:CompositeSurface></gml:exterior></gml:Solid></bldg:lod2Solid>
<bldg:boundedBy><bldg:RoofSurface><bldg:lod2MultiSurface><gml:MultiSurface><gml:surfaceMember><gml:Polygon gml:id="roof"><gml:exterior><gml:LinearRing><gml:posList>0 0 3 4 0 3 4 6 3 0 6 3 0 0 3</gml:posList></gml:LinearRing></gml:exterior><gml:interior><gml:LinearRing><gml:posList>1 1 3 1 2 3 2 2 3 2 1 3 1 1 3</gml:posList></gml:LinearRing></gml:interior></gml:Polygon></gml:surfaceMember></gml:MultiSurface></bldg:lod2MultiSurface></bldg:RoofSurface></bldg:boundedBy>
<bldg:boundedBy><bldg:WallSurface><bldg:lod2MultiSurface><gml:MultiSurface><gml:surfaceMember><gml:Polygon gml:id="wall"><gml:exterior><gml:LinearRing gml:id="wall-ring"><gml:posList>0 0 0 4 0 0 4 0 3 0 0 3 0 0 0</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon></gml:surfaceMember></gml:MultiSurface></bldg:lod2MultiSurface></bldg:WallSurface></bldg:boundedBy>
<bldg:boundedBy><bldg:ClosureSurface><bldg:lod2MultiSurface><gml:MultiSurface><gml:surfaceMember><gml:Polygon gml:id="closure"><gml:exterior><gml:LinearRing><gml:posList>0 6 0 4 6 0 4 6 3 0 6 0</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon></gml:surfaceMember></gml:MultiSurface></bldg:lod2MultiSurface></bldg:ClosureSurface></bldg:boundedBy>
<bldg:consistsOfBuildingPart><bldg:BuildingPart><bldg:lod3MultiSurface><gml:MultiSurface><gml:surfaceMember><gml:Polygon><gml:exterior><gml:LinearRing><gml:posList>4 0 1 6 0 1 4 1 1 4 0 1</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon></gml:surfaceMember></gml:MultiSurface></bldg:lod3MultiSurface></bldg:BuildingPart></bldg:consistsOfBuildingPart>
</bldg:Building></cityObjectMember>
<cityObjectMember><veg:SolitaryVegetationObject gml:id="tree"><veg:lod1ImplicitRepresentation><ImplicitGeometry>
<transformationMatrix>2 0 0 0 0 2 0 0 0 0 5 0 0 0 0 1</transformationMatrix>
<relativeGMLGeometry><gml:Polygon gml:id="crown"><gml:exterior><gml:LinearRing><gml:posList>0 0 0 1 0 0 0 0 1 0 0 0</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon></relativeGMLGeometry>
<referencePoint><gml:Point><gml:pos>10 0 0</gml:pos></gml:Point></referencePoint>
</ImplicitGeometry></veg:lod1ImplicitRepresentation></veg:SolitaryVegetationObject></cityObjectMember>
<cityObjectMember><dem:ReliefFeature gml:id="relief"><dem:reliefComponent><dem:TINRelief><dem:tin><gml:TriangulatedSurface><gml:trianglePatches>
<gml:Triangle><gml:exterior><gml:LinearRing><gml:pos>0 0 0</gml:pos><gml:pos>2 0 0</gml:pos><gml:pos>0 2 0</gml:pos><gml:pos>0 0 0</gml:pos></gml:LinearRing></gml:exterior></gml:Triangle>
</gml:trianglePatches></gml:TriangulatedSurface></dem:tin></dem:TINRelief></dem:reliefComponent></dem:ReliefFeature></cityObjectMember>
<app:appearanceMember><app:Appearance>
<app:surfaceDataMember><app:X3DMaterial><app:diffuseColor>1 0 0</app:diffuseColor><app:target>#roof</app:target></app:X3DMaterial></app:surfaceDataMember>
<app:surfaceDataMember><app:ParameterizedTexture><app:imageURI>wall.png</app:imageURI><app:target uri="#wall"><app:TexCoordList>
<app:textureCoordinates ring="#wall-ring">0 0 1 0 1 0.75 0 0.75 0 0</app:textureCoordinates>
</app:TexCoordList></app:target></app:ParameterizedTexture></app:surfaceDataMember>
</app:Appearance></app:appearanceMember>
</CityModel>
